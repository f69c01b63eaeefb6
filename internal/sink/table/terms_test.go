package table

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestParseTerms(t *testing.T) {
	for text, want := range map[string][]Term{
		" ": nil,
		"region, day(created_at), bucket(16, id), truncate(3, `zip code`)": {
			{"region", "identity", 0}, {"created_at", "day", 0}, {"id", "bucket", 16}, {"zip code", "truncate", 3},
		},
		" HOURS ( At ) ,At":        {{"At", "hour", 0}, {"At", "identity", 0}},
		"day,year(day),größe":      {{"day", "identity", 0}, {"day", "year", 0}, {"größe", "identity", 0}},
		"identity(`a``b`),` ,(c `": {{"a`b", "identity", 0}, {" ,(c ", "identity", 0}},
	} {
		if got, err := ParseTerms(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
}

func TestMistakesInTermsShowTheForm(t *testing.T) {
	for text, want := range map[string]string{
		"a,":                    "a column is missing at the end",
		",a":                    `a column is missing before ",a"`,
		"zip code":              `a comma is missing before "code"`,
		"day(a":                 "a closing bracket is missing",
		"day(1, a)":             "a closing bracket is missing",
		"week(a)":               `no transform "week"`,
		"bucket(id, 16)":        "bucket takes a number",
		"bucket(0, id)":         "bucket takes a number",
		"bucket(2147483648, a)": "bucket takes a number",
		"truncate(-1, a)":       "truncate takes a number",
		"`a":                    "not closed",
		"``":                    "is empty",
	} {
		_, err := ParseTerms(text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "bucket(N, COLUMN)") {
			t.Errorf("%s gives %v", text, err)
		}
	}
	for _, text := range []string{"a, `a`", "year(a), month(a)"} {
		if _, err := ParseTerms(text); err == nil || !strings.Contains(err.Error(), "keep one") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func FuzzParseTerms(f *testing.F) {
	f.Add("region, day(created_at), bucket(16, id), truncate(3, `zip ``code`)")
	f.Add("`a`(b")
	f.Fuzz(func(t *testing.T, text string) {
		terms, err := ParseTerms(text)
		if err != nil {
			return
		}
		var spelled []string
		for _, term := range terms {
			var number string
			if term.Width != 0 {
				number = fmt.Sprint(term.Width, ",")
			}
			spelled = append(spelled, fmt.Sprintf("%s(%s`%s`)", term.Transform, number, strings.ReplaceAll(term.Column, "`", "``")))
		}
		if again, err := ParseTerms(strings.Join(spelled, ",")); err != nil || !slices.Equal(again, terms) {
			t.Fatalf("%q gives %v, and then %v, %v", text, terms, again, err)
		}
	})
}
