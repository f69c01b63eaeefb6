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

// Place returns the name itself if it is legal there. Different names get different places, which never change.
func (c *Catalog) Place(namespace, table string) Name {
	return Name{c.names.place(namespace), c.names.place(table)}
}

// nameRule says whether a name, which is not empty, is legal in a kind of catalog.
type nameRule func(string) bool

func (isLegal nameRule) place(name string) string {
	if name != "" && len(name) <= longestName && isLegal(name) && !endsWithHash(name) {
		return name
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

// isCatalogName allows what the strictest catalogs do. Others would take more, but some of them fold letter case.
func isCatalogName(name string) bool {
	isOther := func(r rune) bool { return !isLowerOrDigit(r) && r != '_' }
	return !strings.ContainsFunc(name, isOther) && strings.Trim(name, "_") == name
}

// isFolderName allows what every file system and every reader takes as it is.
func isFolderName(name string) bool {
	isOther := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' && r != '$'
	}
	return !strings.ContainsFunc(name, isOther) && !isWindowsDevice(strings.ToLower(name))
}

func isWindowsDevice(name string) bool {
	if len(name) == 4 && unicode.IsDigit(rune(name[3])) {
		return name[:3] == "com" || name[:3] == "lpt"
	}
	return slices.Contains([]string{"con", "prn", "aux", "nul"}, name)
}
