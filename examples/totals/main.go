// Totals keeps the sum of each customer's orders, exactly once through any crash,
// and prints the sums when it has caught up. It reads the table of ../orders; on
// PostgreSQL that needs REPLICA IDENTITY FULL.
//
//	go run ./examples/totals mysql://cdc:password@localhost/shop ./totals-state
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"math/big"
	"os"
	"os/signal"
	"slices"
	"sync"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/change"
)

type order struct {
	Customer string
	Total    *big.Rat
}

type totals struct {
	mutex sync.Mutex
	Sums  map[string]*big.Rat
}

func (t *totals) apply(c plainrow.Change[order]) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch {
	case c.Op == change.Truncate:
		clear(t.Sums)
	case c.Before != nil:
		t.add(c.Before.Customer, new(big.Rat).Neg(c.Before.Total))
	case c.Op == change.Update || c.Op == change.Delete:
		return errors.New("the log lacks the old row; " +
			"run ALTER TABLE orders REPLICA IDENTITY FULL, and start with a new state")
	}
	if c.After != nil {
		t.add(c.After.Customer, c.After.Total)
	}
	return nil
}

func (t *totals) add(customer string, amount *big.Rat) {
	if sum := t.Sums[customer]; sum != nil {
		amount.Add(amount, sum)
	}
	t.Sums[customer] = amount
	if amount.Sign() == 0 {
		delete(t.Sums, customer)
	}
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: totals SOURCE STATE-DIRECTORY")
	}
	if err := sum(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func sum(source, state string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	config := plainrow.Config{Source: source, Tables: []string{"orders"}, State: state, Until: plainrow.UntilCaughtUp}
	t := totals{Sums: map[string]*big.Rat{}}
	if err := plainrow.Read[order](config).WithState(&t).ByKey(ctx, 4, nil, t.apply); err != nil {
		return err
	}
	for _, customer := range slices.Sorted(maps.Keys(t.Sums)) {
		fmt.Println(customer, t.Sums[customer].FloatString(2))
	}
	return nil
}
