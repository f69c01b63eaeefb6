package mask

import (
	"regexp"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/naming"
)

const (
	phoneStems = `[a-z]*(phone|mobile)|(home|office|work|company|contact|link|user|customer|cust|member)?tel|` +
		`msisdn|shouji(hao)?|dianhua`
	cardStems = `(user|customer|cust|member|owner|person|contact|legal)?(id ?card|identity ?card)|` +
		`national ?id|shenfenzheng(hao)?|sfz(hm?)?`
	numberWords = `(no|nr|nbr|num|number)`
)

// All but the last two match what naming.Words gives.
var (
	// sureWords make a name personal whatever else it says.
	sureWords = regexp.MustCompile(` (phone|id ?card)s? `)
	// likelyWords also take words that are written as one, as in cellphone and idcardno.
	likelyWords = regexp.MustCompile(
		` ((` + phoneStems + `|` + cardStems + `)` + numberWords + `?|(id|identity) ?` + numberWords + `)s? `)
	// otherThings only end like a telephone.
	otherThings = regexp.MustCompile(
		`\b((head|ear|micro|mega|speaker|smart|i|saxo|xylo|gramo|homo|voda|anglo|franco)phone|` +
			`(auto|snow|im|t)mobile|(is|has)[a-z]*(phone|mobile))[a-z]*`)
	// aboutIt is a fact about a telephone or a card, and not its number.
	aboutIt = regexp.MustCompile(` (type|kind|status|state|flag|count|cnt|qty|verified|confirmed|enabled|only|` +
		`friendly|app|os|platform|device|model|brand|version|browser|agent|theme|layout|banner|price|views|clicks) $|` +
		` mobile (url|image|img|site|page|web|template|content) |(phone|mobile|tel|card) id $`)
	flagWords = regexp.MustCompile(`^ (is|has) `)

	chineseWords   = regexp.MustCompile(`手[机機](号|號|\d*$)|电话|電話|身[份分][证證]`)
	chineseAboutIt = regexp.MustCompile(`^是否|(类型|状态|数量|次数|類型|狀態|數量|次數)$`)
)

// isPersonalName reports whether a name is that of a telephone number or an identity card.
func isPersonalName(name string) bool {
	words := naming.Words(name)
	switch {
	case sureWords.MatchString(words):
		return true
	case chineseWords.MatchString(name):
		return !chineseAboutIt.MatchString(name)
	case flagWords.MatchString(words), aboutIt.MatchString(words):
		return false
	}
	return likelyWords.MatchString(otherThings.ReplaceAllString(words, "-"))
}

// IsPersonal reports whether a column is masked with no rule of the user's.
func IsPersonal(c change.Column) bool {
	t := c.Type
	for t.Kind == change.Array {
		t = *t.Element
	}
	switch t.Kind {
	case change.Int, change.Uint:
		return isPersonalName(c.Name) && !c.MaybeFlag && !flagWords.MatchString(naming.Words(c.Name))
	case change.Text, change.JSON, change.Decimal, change.Float32, change.Float64:
		return isPersonalName(c.Name)
	default:
		return false
	}
}
