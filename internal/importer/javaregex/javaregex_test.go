package javaregex

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestSpelling(t *testing.T) {
	for java, want := range map[string]string{
		`shop.orders`:                 `shop\.orders`,
		`^shop\.orders$`:              `shop\.orders`,
		`(?i)shop[.](a|b)`:            `shop\.(a|b)`,
		`(^a\.b$)|(^c\.d$)`:           `a\.b|c\.d`,
		`a$\.b`:                       "in its middle",
		`shop.*`:                      `shop.*\..*`,
		`\Qa+b\E\.\Qt$`:               `a\+b\.t\$`,
		`(?<db>s\d{1,2})\.[^\]x]+?`:   `(s\d{1,2})\.[^\]x]+?`,
		`(a.b|c.d)`:                   `a\.b|c\.d`,
		`商店.订单`:                       `商店\.订单`,
		`orders`:                      ``,
		`shop\.(?!tmp).*`:             "lookarounds",
		`shop\.a++`:                   "possessive",
		`shop\.(a)\1`:                 `escape \1`,
		`shop\.\p{Lower}`:             `escape \p`,
		`shop\.\v`:                    `escape \v`,
		`shop\.[[:alpha:]]`:           "inside classes",
		`shop\.[a-z&&[^b]]`:           "inside classes",
		`shop.{2}`:                    "unclear",
		`shop\.(a`:                    "never closed",
		`shop\.a)`:                    "never opened",
		`shop\.[z-a]`:                 "invalid character class",
		strings.Repeat("(", 20):       "levels",
		strings.Repeat("(.*)*", 1000): "characters",
	} {
		choice, err := Parse(java)
		var names Names
		if err == nil {
			names, err = choice.Names()
		}
		if err == nil && names.String() != want || err != nil && (want == "" || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.50s: got %s, %v; want %s", java, names, err, want)
		}
	}
}

func TestSplit(t *testing.T) {
	if got := SplitList(` a\.b , c{1\,2},,d\\,`); !slices.Equal(got, []string{`a\.b`, `c{1,2}`, `d\\`}) {
		t.Errorf("got %q", got)
	}
}

func randomPattern(rng *rand.Rand, depth int) (text string) {
	for range 1 + rng.IntN(4) {
		term := []string{"a", "b", "A", ".", ".", `\.`, "[^a]", `\w`, "[.b]"}[rng.IntN(9)]
		if depth > 0 && rng.IntN(5) == 0 {
			term = "(" + randomPattern(rng, depth-1) + "|" + randomPattern(rng, depth-1) + ")"
		}
		text += term + []string{"", "", "", "*", "+", "?"}[rng.IntN(6)]
	}
	return text
}

func whole(text string) *regexp.Regexp { return regexp.MustCompile("(?is)^(?:" + text + ")$") }

func TestNamesSelectTheSameTablesAndNoBareName(t *testing.T) {
	words := strings.Fields("a b c aa ab ba bb aab aba bab")
	rng, matches := rand.New(rand.NewPCG(1, 2)), 0
	for range 600 {
		text, namespace := randomPattern(rng, 1), randomPattern(rng, 0)
		choice, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		names, err := choice.Names()
		if err != nil {
			continue
		}
		namespaces, _ := Parse(namespace)
		within, withinErr := names.Within(namespaces)
		theirs, ours, inNamespace, oursWithin := whole(text), whole(names.String()), whole(namespace), whole(within.String())
		overlaps := Overlap(text, namespace)
		for _, first := range words {
			if ours.MatchString(first) {
				t.Fatalf("%s became %s, which matches the bare name %s", text, names, first)
			}
			for _, second := range words {
				name := first + "." + second
				selected := theirs.MatchString(name)
				if selected != ours.MatchString(name) {
					t.Fatalf("%s became %s, which differs on %s", text, names, name)
				}
				if withinErr == nil && oursWithin.MatchString(name) != (selected && inNamespace.MatchString(first)) {
					t.Fatalf("%s within %s became %s, which differs on %s", text, namespace, within, name)
				}
				if selected && inNamespace.MatchString(name) && !overlaps {
					t.Fatalf("%s and %s both match %s", text, namespace, name)
				}
				if selected {
					matches++
				}
			}
		}
	}
	if matches < 1000 {
		t.Errorf("only %d names matched", matches)
	}
}

func TestPatternsThatShareNoName(t *testing.T) {
	for _, pair := range [][2]string{{`a_\d+`, `a_[a-z]+`}, {`shop\..*`, `crm\..*`}, {`(?-i)a`, `(?-i)A`}, {`[^.]+`, `.*\..*`}} {
		if Overlap(pair[0], pair[1]) {
			t.Errorf("%q overlap", pair)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`^(?<a>shop|\Qx.y\E)[.]t_\d{1,2}?.*$`)
	f.Fuzz(func(t *testing.T, text string) {
		choice, err := Parse(text)
		if err != nil {
			return
		}
		if names, err := choice.Names(); err == nil && len(names) > 0 && !strings.Contains(names.String(), `\.`) {
			t.Errorf("%s has no dot", names)
		}
	})
}
