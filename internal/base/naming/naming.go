// Package naming reads the words in the name of a column or a member.
package naming

import (
	"strings"
	"unicode"
)

// Words cuts a name at all but letters and at each capital that begins a word, and returns the words in lower case
// between spaces: userIDCard2 gives " user id card ".
func Words(name string) string {
	out, runes := []rune{' '}, []rune(name)
	for i, r := range runes {
		isLetter := r < 0x250 && unicode.IsLetter(r) // Latin, so that a word shows amid Chinese
		if (!isLetter || beginsWord(runes, i)) && out[len(out)-1] != ' ' {
			out = append(out, ' ')
		}
		if isLetter {
			out = append(out, unicode.ToLower(r))
		}
	}
	return strings.TrimRight(string(out), " ") + " "
}

func beginsWord(runes []rune, i int) bool {
	if i == 0 || !unicode.IsUpper(runes[i]) {
		return false
	}
	return unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])
}
