package ledger

import (
	"net/url"
	"strconv"
	"testing"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/contract"
)

func TestBehindARESTCatalog(t *testing.T) {
	store := testenv.StartSeaweed(t)
	store.SetEnv(t)
	address := store.CatalogURL() + "?" + url.Values{
		"warehouse":            {"s3://" + testenv.SeaweedWarehouse + "/"},
		"s3.endpoint":          {store.Endpoint()},
		"s3.access-key-id":     {testenv.SeaweedKeyID},
		"s3.secret-access-key": {testenv.SeaweedSecret},
	}.Encode()

	contract.Home(t, func(t *testing.T) contract.Place {
		return func() state.Home { return openNamed(t, address, t.Name()).Home() }
	})

	t.Run("snapshots expire, and an end shows", func(t *testing.T) {
		l := take(t, open(t, address))
		for n := range 2 * mostSnapshots {
			commit(t, l, "n", strconv.Itoa(n))
		}
		if kept := len(latest(t, l).History); kept >= mostSnapshots || !isLive(t, address) {
			t.Errorf("the owner seems gone, or keeps its %d snapshots", kept)
		}
		l.Close()
		if isLive(t, address) {
			t.Error("a closed owner seems to run")
		}
		requireEntries(t, address, l.Entries())
	})
}
