package plainrow

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/source/postgres"
)

// Drop removes what one pipeline made on its server, and returns what that was.
// The pipeline is given by its state, through State or To, or else by Slot.
// The state and the outputs stay.
func Drop(ctx context.Context, config Config) (removed []string, err error) {
	slot := config.Slot
	config.Slot, config.Start = "", ""
	r, err := prepare(config, (*Config).database)
	if err == nil && r.stateDir == "" && r.kafkaSinks() == nil && slot == "" {
		err = errors.New("name the pipeline by its --state or --to, or by its --slot")
	}
	if err != nil {
		return nil, &ConfigError{err}
	}
	defer r.close()
	if r.stateDir != "" || r.kafkaSinks() != nil {
		home, err := r.peekState(ctx)
		if _, isLocal := home.(*state.Folder); isLocal && err == nil {
			_, _, err = r.takeFolder()
		} else if home == nil && err == nil {
			err = fmt.Errorf("there is no state in %s", cmp.Or(r.stateDir, kafka.StateTopic(r.config.Name)))
		}
		if err != nil {
			return nil, err
		}
		r.options.Pipeline = r.pipeline.State.Pipeline
	}
	if source, leavesTraces := r.kind.open(ctx, r.options).(*postgres.Source); leavesTraces {
		return source.Drop(ctx, slot)
	}
	return nil, nil
}
