package pipeline

import (
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/pipeline/state"
)

// Roster matches a run's outputs with those that its state knows.
type Roster struct {
	Pipeline *Pipeline
	entries  []state.Output
}

func indexOf(outputs []state.Output, id string) int {
	return slices.IndexFunc(outputs, func(o state.Output) bool { return o.ID == id })
}

// Add fails for an output that may not join. id is what its sink has claimed.
func (r *Roster) Add(id string, output fmt.Stringer) error {
	if indexOf(r.entries, id) >= 0 {
		return fmt.Errorf("%s is given twice as an output; give each its own directory or ?topic=", output)
	}
	known := r.Pipeline.State.Outputs
	r.entries = append(r.entries, state.Output{ID: id, Name: output.String()})
	i := indexOf(known, id)
	if i >= 0 {
		r.entries[len(r.entries)-1].Unfinished = known[i].Unfinished
	} else if r.Pipeline.Saved() != nil && !r.Pipeline.AcceptNewOutputs {
		return fmt.Errorf("%s is new to this state and lacks the earlier rows; add --resnapshot '.*' "+
			"to read all tables again for every output, or --new-outputs changes to give it only new changes", output)
	}
	return nil
}

// CheckLeftOut fails for an output that was not added and may not leave.
func (r *Roster) CheckLeftOut() error {
	for _, before := range r.Pipeline.State.Outputs {
		if before.Unfinished != nil && !r.Pipeline.ReadsAllAgain && indexOf(r.entries, before.ID) < 0 {
			return fmt.Errorf("%s has unfinished files from the last run; run once more with it before you leave it out, or with --resnapshot '.*' if it is lost", before.Name)
		}
	}
	return nil
}
