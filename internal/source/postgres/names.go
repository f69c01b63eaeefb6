package postgres

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
)

// What plainrow makes on a server ends in its mark and the start of the pipeline's id.
const (
	mark          = "_plainrow_"
	temporaryMark = mark + "tmp_"
	idLength      = 12
)

var (
	notInSlotName = regexp.MustCompile(`[^a-z0-9_]+`)
	ownName       = regexp.MustCompile(`^[a-z0-9_]*` + mark + `(tmp_)?[a-z2-7]{` + strconv.Itoa(idLength) + `}$`)
)

func shortID(options *source.Options) string { return strings.ToLower(options.Pipeline[:idLength]) }

// objectName is the name of the slot and of the publication that a pipeline makes.
func objectName(options *source.Options) string {
	const longestName = 63
	suffix := mark + shortID(options)
	if options.Stateless {
		suffix = temporaryMark + shortID(options)
	}
	start := notInSlotName.ReplaceAllString(strings.ToLower(options.Name), "_")
	return start[:min(len(start), longestName-len(suffix))] + suffix
}

// givenOrOwn is the name that the user gave, or else the pipeline's own.
func givenOrOwn(given string, options *source.Options) string {
	if given != "" {
		return given
	}
	return objectName(options)
}

// owns reports whether the pipeline made a slot or a publication.
func owns(options *source.Options, name string) bool {
	return ownName.MatchString(name) && strings.HasSuffix(name, shortID(options))
}
