package importer

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/importer/javaregex"
)

// mostRules bounds the work of comparing each rule with each other.
const (
	mostRules    = 500
	tooManyRules = "has more than 500 patterns"
)

func (j *job) rules(key string) []options {
	rules := j.items(key)
	if len(rules) > mostRules {
		j.refuse(key, tooManyRules)
		j.drop(key + ".*")
		return nil
	}
	return rules
}

func (j *job) readRoutes() {
	takesFirst := j.choose("pipeline.route-mode", "all_match", "first_match") == "first_match"
	for _, rule := range j.rules("route") {
		rule.skip("description")
		names, err := j.routePattern(rule.require("source-table"))
		if err != nil {
			rule.refuse("source-table", err.Error())
		}
		target := routeTarget(rule)
		if len(names) > 1 && groupReference.MatchString(target) {
			rule.refuse("sink-table", "a list of patterns cannot have groups; give each pattern a rule")
		}
		if len(j.routes)+len(names) > mostRules {
			j.refuse("route", tooManyRules)
			continue
		}
		if target == "" {
			continue
		}
		earlier := slices.Clone(j.routes)
		for _, name := range names {
			j.addRoute(j.report, rule.take("source-table").name, name, target)
		}
		if takesFirst {
			continue
		}
		for _, added := range j.routes[len(earlier):] {
			overlaps := func(other routeRule) bool { return javaregex.Overlap(added.tables, other.tables) }
			if i := slices.IndexFunc(earlier, overlaps); i >= 0 {
				rule.refuse("source-table", "shares tables with "+earlier[i].origin+
					", but a table can have only one target; use route-mode FIRST_MATCH, or two pipelines")
			}
		}
	}
	isCanal := strings.EqualFold(j.raw("sink.value.format"), "canal-json")
	if j.routes != nil && j.sinkType != "iceberg" && !isCanal {
		j.differs("A route changes the topic, but a record still names the source's database and table.")
	}
}

// routePattern reads a pattern that Flink CDC matches with the whole id, after it has swapped . and \. in it.
func (j *job) routePattern(list string) (names javaregex.Names, _ error) {
	for text := range strings.SplitSeq(list, ",") {
		text = strings.NewReplacer(`\.`, ".", ".", `\.`).Replace(strings.TrimSpace(text))
		text, hasPrefix := strings.CutPrefix(text, javaregex.Quote(j.idPrefix).String()+`\.`)
		if hasPrefix != (j.idPrefix != "") {
			return nil, errors.New("with table-id.include-database, each pattern must begin with the database")
		}
		choice, err := javaregex.Parse(text)
		if err != nil {
			return nil, err
		}
		for _, branch := range choice {
			dots := slices.DeleteFunc(slices.Clone(branch), func(t javaregex.Term) bool { return !t.IsDot() })
			if len(dots) != 1 {
				return nil, errors.New("each pattern must have a database or schema, one dot outside " +
					"parentheses, and a table")
			}
			dot := slices.IndexFunc(branch, javaregex.Term.IsDot)
			names = append(names, javaregex.Name{Namespace: branch[:dot], Table: branch[dot+1:]})
		}
	}
	return names, nil
}

// routeTarget returns a name of one or two parts, or nothing.
func routeTarget(rule options) string {
	target, symbol := rule.require("sink-table"), rule.get("replace-symbol")
	parts := []string{target}
	if symbol != "" {
		parts = strings.Split(target, symbol)
	}
	text := strings.Join(parts, "_")
	if !isPlainTarget(text) || symbol != "" && strings.Contains(text, "$") || strings.Count(text, ".") > 1 {
		rule.refuse("sink-table", "must be NAME or NAME.NAME, with no digit after a group")
		return ""
	}
	return strings.Join(parts, "{table}")
}

func (j *job) readTransforms() {
	var all []tableSettings
	for _, rule := range j.rules("transform") {
		entry := tableSettings{tables: j.selector(rule, "source-table", rule.require("source-table")).String()}
		entry.columns, entry.where = j.translateQuery(rule)
		if j.sinkType == "iceberg" {
			entry.partitionBy = partitionBy(rule, "partition-keys", rule.get("partition-keys"))
		}
		rule.refuseAll("primary-keys", "has no equal: the key is the source's, and a merge adds _shard to it. "+
			"Remove this key if that will do")
		rule.refuseAll("converter-after-transform", "has no equal; --deletes keep marks the deleted rows of all tables")
		if j.sinkType == "iceberg" && rule.drop("table-options*") {
			j.differs(tablePropertiesDiffer)
		}
		rule.skip("description partition-keys table-options*")
		all = append(all, entry)
	}

	// Flink CDC applies only the first rule that matches, but plainrow the first that has each setting.
	for i, entry := range all {
		for _, later := range all[i+1:] {
			if javaregex.Overlap(entry.tables, later.tables) {
				if all[i].where != "" {
					j.refuse("transform", "a rule with a filter shares tables with a later one, and releases of "+
						"Flink CDC differ in whether that gets the other rows; give each table one rule")
				}
				entry.where = shadow(entry.where, later.where, "TRUE")
				entry.columns = shadow(entry.columns, later.columns, "*")
				if entry.partitionBy == "" && later.partitionBy != "" {
					j.refuse("transform", "a rule with partition-keys shares tables with an earlier one that has none")
				}
			}
		}
		if entry != (tableSettings{tables: entry.tables}) {
			j.perTable = append(j.perTable, entry)
		}
	}
}

// shadow gives a setting a neutral value if that of a later rule would apply instead.
func shadow(own, later, neutral string) string {
	if later == "" {
		return own
	}
	return cmp.Or(own, neutral)
}
