package overview

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/plainrow/plainrow/internal/base/printable"
	"github.com/plainrow/plainrow/internal/pipeline/state"
)

func (r *Report) String() string {
	var text strings.Builder
	line := func(label, value string) {
		const indent = "\n           "
		fmt.Fprintf(&text, "%-10s %s\n", label, strings.ReplaceAll(value, "\n", indent))
	}
	line("pipeline", r.Name+", with its state in "+r.State)
	line("running", r.runningText())
	line("position", r.positionText())
	if r.Position != "" {
		line("behind", r.behindText())
	}
	if r.SourceError != "" {
		line("source", "cannot tell the backlog: "+r.SourceError)
	}
	if r.LastStop != nil {
		line("last stop", r.LastStop.text())
	}
	if r.HeldBack > 0 {
		line("held back", english.Plural(int(r.HeldBack), "table", "")+"; plainrow check says why")
	}
	r.writeTables(&text)
	return text.String()
}

func (r *Report) runningText() string {
	switch {
	case !r.Running:
		return "no"
	case r.Process == 0:
		return "yes"
	}
	return fmt.Sprintf("yes, as process %d on %s", r.Process, r.Host)
}

func (r *Report) positionText() string {
	switch {
	case r.Position == "":
		return "none yet"
	case r.StoredAt.IsZero():
		return r.Position
	}
	return r.Position + ", stored at " + r.StoredAt.Format(time.RFC3339)
}

func (r *Report) behindText() string {
	var parts []string
	if r.LagSeconds != nil {
		lag := time.Duration(*r.LagSeconds * float64(time.Second))
		parts = append(parts, lag.Round(100*time.Millisecond).String())
	}
	if r.BacklogBytes != nil {
		parts = append(parts, humanize.IBytes(uint64(*r.BacklogBytes))+" of log")
	}
	if parts == nil {
		return "not known"
	}
	return strings.Join(parts, ", ")
}

var reasonTexts = map[state.Reason]string{
	state.Finished: "it had delivered all that it was asked for",
	state.Stopped:  "it was asked to stop",
	state.Failed:   "it failed",
	state.Vanished: "it gave no more sign of life: it was killed or taken over, or could not reach its state",
}

func (s *Stop) text() string {
	text := reasonTexts[s.Reason]
	if s.Error != "" {
		text += ": " + s.Error
	}
	if s.At.IsZero() {
		return text
	}
	return s.At.Format(time.RFC3339) + ", " + text
}

func (r *Report) writeTables(text *strings.Builder) {
	if len(r.Tables) == 0 {
		return
	}
	columns := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprint(columns, "\nTABLE\tPHASE\n") // a strings.Builder never fails
	for _, table := range r.Tables {
		phase := string(table.Phase)
		if table.RowsRead > 0 {
			phase += ", " + humanize.Comma(table.RowsRead) + " rows read"
		}
		if table.Requested != "" {
			phase += ", " + table.Requested + " requested"
		}
		_, _ = fmt.Fprintf(columns, "%s\t%s\n", printable.Text(table.Name), phase)
	}
	_ = columns.Flush()
}
