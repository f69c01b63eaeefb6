package state_test

import (
	"testing"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/testenv/contract"
)

func TestFolder(t *testing.T) {
	contract.Home(t, func(t *testing.T) contract.Place {
		folder := state.Folder{Path: t.TempDir() + "/not/yet/there"}
		return func() state.Home { return folder }
	})
}
