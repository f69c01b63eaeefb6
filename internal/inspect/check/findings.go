package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/files"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform/mask"
)

func warning(subject, message, fix string) source.Finding {
	return source.Finding{Severity: source.Warning, Subject: subject, Message: message, Fix: fix}
}

func (j *Job) coverageFindings(t *planned) (findings []source.Finding) {
	for o, output := range j.Outputs {
		if err := t.failures[o]; err != nil {
			findings = append(findings, source.Judge(t.String(), "", fmt.Errorf("in %s: %w", output.Name, err)))
			continue
		}
		for i := range t.coverage[o].types {
			if example := t.coverage[o].inexact[i]; example != "" {
				findings = append(findings, warning(t.String()+"."+t.layouts[o].Columns[i].Name, fmt.Sprintf("is not exact in %s: %s", output.Name, example), ""))
			}
		}
	}
	return findings
}

func (j *Job) tableFindings(t *planned) (findings []source.Finding) {
	if len(t.Key) == 0 {
		findings = append(findings, warning(t.String(), "has no key, so an update is a d and a c, and its snapshot is one query that starts again after a crash",
			"give it a primary key"))
	}
	metadata, byFoldedName := j.Planner.Shaper.Decisions.MetadataNames(t.String()), map[string]string{}
	for _, c := range t.shape.Table.Columns {
		subject, folded := t.String()+"."+c.Name, strings.ToLower(c.Name)
		if i := slices.IndexFunc(metadata, func(name string) bool { return strings.ToLower(name) == "__"+folded }); i >= 0 {
			findings = append(findings, warning(subject, "has the name of a metadata field, which this table's records call "+metadata[i],
				"to have the same names in all tables, give --meta-prefix"))
		}
		if other := byFoldedName[folded]; other != "" {
			findings = append(findings, warning(subject, "differs from "+other+" only in letter case, which Spark and Hive ignore", "rename one with --columns"))
		}
		byFoldedName[folded] = c.Name
		isWritten := slices.ContainsFunc(t.layouts, func(layout *change.Table) bool { return layout != nil && find(layout, c.Name) >= 0 })
		if isWritten && !c.Masked && mask.LooksPersonal(c) && !j.NotPersonal.MatchColumn(t.Table.Namespace(), t.Table.Name, c.Name) {
			findings = append(findings, warning(subject, "looks personal, and is not masked", "name it with --mask, or with --no-mask to keep it clear; both need --mask-key"))
		}
	}
	return findings
}

// collisions finds tables that an output would not keep apart.
func (j *Job) collisions(tables []*planned) (findings []source.Finding) {
	for o, output := range j.Outputs {
		owners := map[string]*change.Table{}
		for _, t := range tables {
			layout := t.layouts[o]
			if layout == nil || output.Topic == nil && !output.IsDirectory {
				continue
			}
			place := strings.ToLower(files.FolderName(layout.Namespace(), layout.Name))
			if output.Topic != nil {
				place = strings.ReplaceAll(output.Topic(layout), ".", "_")
			}
			switch other := owners[place]; {
			case other == nil:
				owners[place] = layout
			case output.IsDirectory:
				findings = append(findings, warning(t.String(), fmt.Sprintf("shares its folder with %s on a file system that ignores letter case", other), ""))
			case output.Topic(other) == output.Topic(layout):
				findings = append(findings, warning(t.String(), fmt.Sprintf("shares the topic %s with %s, so their keys may meet", output.Topic(other), other),
					"put {namespace} and {table} in ?topic="))
			default:
				findings = append(findings, source.Judge(t.String(), "", fmt.Errorf("the topic %s cannot be made beside %s, since Kafka takes . and _ as equal; "+
					"separate the parts with - in ?topic=", output.Topic(layout), output.Topic(other))))
			}
		}
	}
	return findings
}
