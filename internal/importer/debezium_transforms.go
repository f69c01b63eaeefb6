package importer

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/importer/javaregex"
)

// readTransforms maps those that rename topics. It returns the options of the one that flattens events, or nil.
func (c connector) readTransforms() (flattening *options) {
	hasRouter := c.kafka.query.Has("topic")
	for _, name := range splitNames(c.get("transforms")) {
		transform := c.under("transforms." + name + ".")
		transform.refuseAll("predicate negate", "a transform for only some records has no equal")
		class := transform.require("type")
		switch class = class[strings.LastIndexByte(class, '.')+1:]; {
		case class == "ExtractNewRecordState" && flattening == nil:
			flattening = &transform
		case class == "RegexRouter" && !hasRouter:
			hasRouter = true
			c.readRouter(transform, "regex", "replacement")
		case (class == "ByLogicalTableRouter" || class == "ToLogicalTopicRouter") && !hasRouter:
			hasRouter = true
			c.readRouter(transform, "topic.regex", "topic.replacement")
			if transform.flag("key.enforce.uniqueness", true) && !slices.ContainsFunc(c.routes, isMerge) {
				c.differs("Keys lack the field that names the table.")
			}
			transform.skip("key.field.* schema.name.adjustment.mode logical.table.cache.size")
		case class == "OpenLineage":
			transform.drop("*")
			addOnce(&c.notNeeded, transform.take("type").name)
		case class != "":
			transform.refuse("type", "has no equal; import takes one ExtractNewRecordState, and one RegexRouter "+
				"or ByLogicalTableRouter. --where and --columns do the work of many others")
			fallthrough
		default:
			transform.drop("*")
		}
	}
	listed := splitNames(strings.ToLower(c.raw("transforms")))
	for _, e := range c.matching("transforms.*") {
		if name := strings.Split(e.key, ".")[1]; !slices.Contains(listed, name) {
			c.under("transforms." + name + ".").skip("*") // Kafka Connect does not apply it either
		}
	}
	return flattening
}

var topicTemplate = regexp.MustCompile(`^([\w.-]|\{namespace\}|\{table\})+$`)

func isMerge(rule routeRule) bool { return rule.merges }

var errRouter = errors.New(`import follows only a pattern with the parts PREFIX\.DATABASE\.TABLE, whose new topic ` +
	`is PREFIX.NAME.NAME or is made of whole parts; see --route, --merge, and ?topic= in Kafka's URL`)

// readRouter maps a pattern for topics, which are prefix.namespace.table, and their new name.
func (c connector) readRouter(transform options, patternKey, targetKey string) {
	choice, err := javaregex.Parse(transform.require(patternKey))
	target := transform.require(targetKey)
	if err == nil && (len(choice) != 1 || !isPlainTarget(target)) {
		err = errRouter
	}
	if err == nil {
		err = c.mapRouter(transform.take(patternKey), choice[0], target)
	}
	if err != nil {
		transform.refuse(patternKey, err.Error())
	}
}

func (c connector) mapRouter(origin *entry, pattern javaregex.Sequence, target string) error {
	if origin == nil {
		return errRouter
	}
	prefix, namespace, table, target := c.cutTopicPattern(pattern, target)
	if namespace == nil || table == nil {
		return errRouter
	}
	// What the groups of the prefix hold is known by now, and those after it are counted anew.
	known := regexp.MustCompile("^(?:" + prefix.String() + ")$").FindStringSubmatch(c.name)
	if known == nil {
		return errors.New("matches no topic of this topic.prefix")
	}
	target = groupReference.ReplaceAllStringFunc(target, func(reference string) string {
		if number := groupNumber(reference); number >= len(known) {
			return "$" + strconv.Itoa(number-len(known)+1)
		} else if number > 0 {
			return known[number]
		}
		return c.name + ".{namespace}.{table}"
	})

	name := javaregex.Name{Namespace: namespace, Table: table}
	if template := wholeParts(target, name); !strings.Contains(template, "$") && c.selectsOnly(name) {
		if !topicTemplate.MatchString(template) {
			return errors.New("the new topic has characters that Kafka forbids")
		}
		c.kafka.query.Set("topic", template)
		return nil
	}
	target, keepsPrefix := strings.CutPrefix(target, c.name+".")
	if !keepsPrefix || strings.Count(target, ".") != 1 {
		return errRouter
	}
	c.addRoute(c.report, origin.name, name, target)
	return nil
}

// cutTopicPattern finds the three parts of a topic in a pattern. It may have to restate the target.
func (c connector) cutTopicPattern(
	pattern javaregex.Sequence, target string,
) (prefix, namespace, table javaregex.Sequence, _ string) {
	// A dot with no backslash is taken for the one between two parts too, as those who write it mean it.
	var dots []int
	for i, term := range pattern {
		if term.IsDot() || term.String() == "." {
			dots = append(dots, i)
		}
	}
	inPrefix := strings.Count(c.name, ".")
	if n := len(dots); n >= 2 && (n == 2+inPrefix || n == 2 && pattern[:dots[0]].Covers(javaregex.Quote(c.name))) {
		return pattern[:dots[n-2]], pattern[dots[n-2]+1 : dots[n-1]], pattern[dots[n-1]+1:], target
	}
	// In PREFIX\.(.*), the last group holds two parts.
	if n := len(dots); n > 0 && dots[n-1] == len(pattern)-2 && pattern[len(pattern)-1].String() == "(.*)" {
		prefix = pattern[:dots[n-1]]
		if !javaregex.Overlap(prefix.String(), regexp.QuoteMeta(c.name)+`\..*`) {
			rest := "$" + strconv.Itoa(prefix.Captures()+1)
			return prefix, javaregex.Any, javaregex.Any, strings.ReplaceAll(target, rest, "{namespace}.{table}")
		}
	}
	// In (.*)orders_(.*), the first group holds all before the end of the table's name.
	if rest, isKept := strings.CutPrefix(target, "$1"); isKept && dots == nil && len(pattern) > 1 &&
		pattern[0].String() == "(.*)" && !strings.Contains(rest, "$1") && !strings.Contains(rest, ".") {
		return javaregex.Quote(c.name), javaregex.Any, pattern, c.name + ".{namespace}." + target
	}
	return nil, nil, nil, target
}

// wholeParts replaces each group that is a whole namespace or table with its placeholder.
func wholeParts(target string, name javaregex.Name) string {
	isOneGroup := func(s javaregex.Sequence) bool { return len(s) == 1 && s[0].Captures && s[0].Repeat == "" }
	return groupReference.ReplaceAllStringFunc(target, func(reference string) string {
		switch number := groupNumber(reference); {
		case number == 1 && isOneGroup(name.Namespace):
			return "{namespace}"
		case number == name.Namespace.Captures()+1 && isOneGroup(name.Table):
			return "{table}"
		}
		return reference
	})
}

// selectsOnly reports whether every captured table is sure to match a pattern.
func (c connector) selectsOnly(name javaregex.Name) bool {
	isOutside := func(selected javaregex.Name) bool {
		return !name.Namespace.Covers(selected.Namespace) || !name.Table.Covers(selected.Table)
	}
	if c.tables == nil {
		return name.Namespace.IsAny() && name.Table.IsAny()
	}
	return !slices.ContainsFunc(c.tables, isOutside)
}
