package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/importer/javaregex"
)

var (
	groupReference = regexp.MustCompile(`\$\d`)
	// Java and plainrow would read a digit after a group in different ways.
	unclearTarget = regexp.MustCompile(`\$(\D|\d\d|$)|[\\={}\s]`)
)

func groupNumber(reference string) int { return int(reference[1] - '0') }

// isPlainTarget reports whether a new name has only text and groups.
func isPlainTarget(target string) bool { return target != "" && !unclearTarget.MatchString(target) }

// addRoute adds a merge if several tables may get the same name, and else a route.
// Both tools heed the letter case in a route's pattern.
func (p *pipeline) addRoute(r *report, origin string, name javaregex.Name, target string) {
	rule := routeRule{origin: origin, tables: "(?-i)" + name.String(), to: target, merges: losesPart(name, target)}
	for i, earlier := range p.routes {
		isFixed := !strings.ContainsAny(target, "${")
		if earlier.to == target && (isFixed || earlier.merges) {
			p.routes[i].merges, rule.merges = true, true
		}
	}
	if rule.merges {
		r.differs("A merged table has the column _shard, which names the source's table and ends the key. " +
			"If no two tables meet under a rule of merge, move it to route.")
	}
	p.routes = append(p.routes, rule)
}

// losesPart reports whether tables can differ in a part of their names that the target leaves out.
func losesPart(name javaregex.Name, target string) bool {
	groups := 0
	loses := func(part javaregex.Sequence, isKept bool) bool {
		varies := false
		for _, term := range part {
			one := javaregex.Sequence{term}
			isNamed := func(reference string) bool { return groupNumber(reference) == groups+1 }
			isCarried := term.Captures && slices.ContainsFunc(groupReference.FindAllString(target, -1), isNamed)
			if _, isLiteral := one.Literal(); !isLiteral && !isCarried {
				varies = true
			}
			groups += one.Captures()
		}
		return varies && !isKept
	}
	losesNamespace := loses(name.Namespace, strings.Contains(target, "{namespace}"))
	return loses(name.Table, strings.Contains(target, "{table}")) || losesNamespace
}
