package datafile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
)

func TestParsePartitioning(t *testing.T) {
	for text, want := range map[string][]Term{
		" ": nil,
		"region, day(created_at), bucket(16, id), truncate(3, `zip code`)": {
			{"region", "identity"}, {"created_at", "day"}, {"id", "bucket[16]"}, {"zip code", "truncate[3]"},
		},
		" HOURS ( At ) ,At":        {{"At", "hour"}, {"At", "identity"}},
		"day,year(day),größe":      {{"day", "identity"}, {"day", "year"}, {"größe", "identity"}},
		"identity(`a``b`),` ,(c `": {{"a`b", "identity"}, {" ,(c ", "identity"}},
	} {
		if got, err := ParsePartitioning(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gives %q, %v", text, got, err)
		}
	}
}

func TestMistakesInPartitioningShowTheForm(t *testing.T) {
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
		_, err := ParsePartitioning(text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "bucket(N, COLUMN)") {
			t.Errorf("%s gives %v", text, err)
		}
	}
	for _, text := range []string{"a, `a`", "year(a), month(a)"} {
		if _, err := ParsePartitioning(text); err == nil || !strings.Contains(err.Error(), "keep one") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func FuzzParsePartitioning(f *testing.F) {
	f.Add("region, day(created_at), bucket(16, id), truncate(3, `zip ``code`)")
	f.Add("`a`(b")
	f.Fuzz(func(t *testing.T, text string) {
		terms, err := ParsePartitioning(text)
		if err != nil {
			return
		}
		var spelled []string
		for _, term := range terms {
			transform, err := iceberg.ParseTransform(term.Transform)
			if _, isUnknown := transform.(iceberg.UnknownTransform); err != nil || isUnknown {
				t.Fatalf("%q gives the transform %q", text, term.Transform)
			}
			name, number, _ := strings.Cut(strings.Replace(term.Transform, "]", ",", 1), "[")
			spelled = append(spelled, fmt.Sprintf("%s(%s`%s`)", name, number, strings.ReplaceAll(term.Column, "`", "``")))
		}
		if again, err := ParsePartitioning(strings.Join(spelled, ",")); err != nil || !slices.Equal(again, terms) {
			t.Fatalf("%q gives %q, and then %q, %v", text, terms, again, err)
		}
	})
}
