package catalog

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
)

const (
	longestName = 120 // bytes
	longestStem = 60
	// A name that had to change ends with hashMark and hashDigits of the hash of the original.
	hashMark   = "_x"
	hashDigits = 12
)

// Name is that of a table in a catalog.
type Name struct {
	Namespace string `json:"namespace"`
	Table     string `json:"table"`
}

func (n Name) String() string { return n.Namespace + "." + n.Table }

// Place returns the name itself if it is legal there. A place never changes. Different names get different places,
// except that a REST catalog gives one to those that differ only in ASCII letter case or in _ at their ends.
func (c *Catalog) Place(namespace, table string) Name {
	return Name{c.names.place(namespace), c.names.place(table)}
}

// nameRule spells a name for a kind of catalog. It returns "" if the name has characters that are not legal there.
type nameRule func(string) string

func (spell nameRule) place(name string) string {
	spelled := spell(name)
	if spelled != "" && len(spelled) <= longestName && !endsWithHash(spelled) {
		return spelled
	}
	words := strings.FieldsFunc(strings.Map(lowerASCII, name), func(r rune) bool { return !isLowerOrDigit(r) })
	stem := strings.Join(words, "_")
	stem = strings.TrimRight(stem[:min(len(stem), longestStem)], "_")
	hash := sha256.Sum256([]byte(name))
	return cmp.Or(stem, "t") + hashMark + hex.EncodeToString(hash[:hashDigits/2])
}

func endsWithHash(name string) bool {
	start := len(name) - hashDigits
	if start < 0 {
		return false
	}
	return strings.HasSuffix(name[:start], hashMark) && strings.Trim(name[start:], "0123456789abcdef") == ""
}

func lowerASCII(r rune) rune {
	if r >= 'A' && r <= 'Z' {
		return unicode.ToLower(r)
	}
	return r
}

func isLowerOrDigit(r rune) bool { return r >= 'a' && r <= 'z' || r >= '0' && r <= '9' }

// catalogName allows what the strictest catalogs do. Others would take more, but some of them fold letter case.
func catalogName(name string) string {
	name = strings.Trim(strings.Map(lowerASCII, name), "_")
	if strings.ContainsFunc(name, func(r rune) bool { return !isLowerOrDigit(r) && r != '_' }) {
		return ""
	}
	return name
}

// folderName allows what every file system and every reader takes as it is.
func folderName(name string) string {
	isOther := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' && r != '$'
	}
	if strings.ContainsFunc(name, isOther) || isWindowsDevice(strings.ToLower(name)) {
		return ""
	}
	return name
}

func isWindowsDevice(name string) bool {
	if len(name) == 4 && unicode.IsDigit(rune(name[3])) {
		return name[:3] == "com" || name[:3] == "lpt"
	}
	return slices.Contains([]string{"con", "prn", "aux", "nul"}, name)
}
