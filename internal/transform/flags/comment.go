package flags

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"
)

const (
	labelPattern  = `[\p{L}][\p{L} _']*`
	linkerPattern = `(?:\s*(?:[=:.、\-—>→(]+|表示|代表|为|means|for|if)\s*|\s*)`
	longestCode   = 3
)

var (
	codeThenLabel = regexp.MustCompile(`(?:^|[^\da-z.])(-?\d{1,3})` + linkerPattern + `(` + labelPattern + `)`)
	labelThenCode = regexp.MustCompile(`(` + labelPattern + `)[=:(\-]\s*(-?\d{1,3})\b`)
	bareCodes     = regexp.MustCompile(`\b\d{1,3}(?:\s*[/|,]\s*\d{1,3})+\b`)
	codeRange     = regexp.MustCompile(`\b[01]\s*(?:[-~至到]|\.\.|to)\s*(?:[2-9]|[1-9]\d{1,2})\b`)
	anyCode       = regexp.MustCompile(`\d+`)

	// A negation is looked for first: 未启用 and "not active" hold a word for yes.
	noLabel = regexp.MustCompile(`^(?:(?:no|n|not|non|off|false|disabled?|inactive|invalid)\b|` +
		`[否不未无非没假]|禁用|停用|关闭|失效|关\s*$)`)
	yesLabel = regexp.MustCompile(`^(?:(?:yes|y|on|true|enabled?|active|valid)\b|[是已有真]|启用|开启|打开|生效|开\s*$)`)

	// question finds the subject of a comment such as 是否上架, "whether it is on sale".
	question = regexp.MustCompile(`^\s*是否\s*已?(\p{L}*)`)
)

// readComment reports what a column's comment says about its being a flag, if it says anything.
func readComment(comment string) (isFlag, says bool) {
	comment = strings.ToLower(width.Fold.String(comment))
	for _, list := range bareCodes.FindAllString(comment, -1) {
		codes := strings.FieldsFunc(list, func(r rune) bool { return r < '0' || r > '9' })
		if slices.ContainsFunc(codes, func(code string) bool { return code != "0" && code != "1" }) {
			return false, true
		}
	}
	if codeRange.MatchString(comment) {
		return false, true
	}
	labels := codeLabels(comment)
	for code := range labels {
		if code != "0" && code != "1" {
			return false, true
		}
	}
	zero, one := labels["0"], labels["1"]
	asked := question.FindStringSubmatch(comment)
	switch {
	case asked != nil && affirms(one, asked[1]):
		return true, true
	case asked != nil && affirms(zero, asked[1]):
		return false, true
	case yesLabel.MatchString(zero), noLabel.MatchString(one):
		return false, true
	case noLabel.MatchString(zero) && yesLabel.MatchString(one):
		return true, true
	case asked != nil && !hasOtherNumber(comment):
		return true, true
	}
	return false, false
}

// affirms reports whether a label repeats the subject of a question, as 禁用 does in 是否禁用 0启用 1禁用.
func affirms(label, subject string) bool {
	return subject != "" && strings.TrimPrefix(strings.TrimSpace(label), "已") == subject
}

// hasOtherNumber also finds a code that has no label.
func hasOtherNumber(comment string) bool {
	return slices.ContainsFunc(anyCode.FindAllString(comment, -1), func(code string) bool {
		return code != "0" && code != "1" && len(code) <= longestCode
	})
}

// codeLabels reads a list such as "0=no, 1=yes" or "no=0, yes=1", whichever way finds more codes.
func codeLabels(comment string) map[string]string {
	forward, backward := map[string]string{}, map[string]string{}
	for at := 0; ; {
		// A label's last character may be what parts it from the next code, as in 0否1是.
		match := codeThenLabel.FindStringSubmatchIndex(comment[at:])
		if match == nil {
			break
		}
		forward[comment[at+match[2]:at+match[3]]] = comment[at+match[4] : at+match[5]]
		at += match[4]
	}
	for _, match := range labelThenCode.FindAllStringSubmatch(comment, -1) {
		backward[match[2]] = match[1]
	}
	if len(backward) > len(forward) {
		return backward
	}
	return forward
}
