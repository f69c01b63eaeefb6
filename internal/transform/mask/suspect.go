package mask

import (
	"regexp"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/naming"
)

var (
	suspectWords = regexp.MustCompile(` (e ?mail|mobile|telephone|ssn|passport|iban|password|passwd|` +
		`(credit|bank) card|card (no|number)|(first|last|full|real) name|surname|` +
		`(home|street|postal|billing|shipping|ip) address|street) |^ address $`)
	birthWords      = regexp.MustCompile(` (birth(day|date)?|dob) `)
	aboutOne        = regexp.MustCompile(` (id|type|count|verified|status) $`)
	personalComment = regexp.MustCompile(`手机号|电话|身份证|邮箱|住址|银行卡|护照|密码|姓名`)
)

// LooksPersonal casts a wider net than what --mask-key masks by itself.
func LooksPersonal(c change.Column) bool {
	words := naming.Words(c.Name)
	switch {
	case c.Type.Kind == change.Bool:
		return false
	case IsPersonal(c):
		return true
	case c.MaybeFlag, aboutOne.MatchString(words):
		return false
	case c.Type.Kind == change.Date, c.Type.Kind == change.DateTime, c.Type.Kind == change.Instant:
		return birthWords.MatchString(words)
	}
	return suspectWords.MatchString(words) || birthWords.MatchString(words) ||
		personalComment.MatchString(c.Name+c.Comment)
}
