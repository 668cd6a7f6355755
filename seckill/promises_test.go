package seckill_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

// What a test's faults may do to a buyer who is queued.
type places bool

const (
	placesKept      places = false
	placesMayBeLost places = true // Redis lost data, or the sale fell back to PostgreSQL
)

// keepsPromises sells what is left, then checks the sale's six promises against
// the orders and all that buyers were told.
func (r *rig) keepsPromises(p places, instances ...instance) {
	r.Helper()
	books := r.sellOut(instances)
	orders := r.orders()
	if len(orders) != r.stock-int(books.DeadLetters) {
		r.Errorf("%d orders and %d dead letters for a stock of %d", len(orders), books.DeadLetters, r.stock)
	}
	r.askEverybody(instances)
	for user, history := range r.told.byBuyer {
		if err := checkHistory(history, orders[user], p); err != nil {
			r.Fatalf("%s, with order %q, %v; heard %s", user, orders[user], err, retell(history))
		}
	}
	for user := range orders {
		if r.told.byBuyer[user] == nil {
			r.Errorf("%s has an order and never asked", user)
		}
	}
	r.checkFairness(p)
}

// sellOut sends new buyers until no unit is on sale or queued, and the books balance.
func (r *rig) sellOut(instances []instance) seckill.Books {
	r.Helper()
	round := 0
	return localtest.Await(r, "every unit to sell", func() (seckill.Books, error) {
		books, err := r.Audit(r.Context(), product)
		if err != nil || books.Balanced && books.OnSale+books.Queued == 0 {
			return books, err
		}
		round++
		inLanes(int(books.OnSale), func(i int) { r.submit(instances[i%len(instances)], fmt.Sprintf("late-%d-%d", round, i)) })
		return books, fmt.Errorf("the books are %+v", books)
	})
}

// askEverybody gets each buyer's status, and sends a newcomer, at every instance.
func (r *rig) askEverybody(instances []instance) {
	r.Helper()
	var users []string
	for user := range r.told.byBuyer {
		users = append(users, user)
	}
	for i, at := range instances {
		r.await("SOLD_OUT", r.submit, at, fmt.Sprint("too-late-", i))
		inLanes(len(users), func(i int) {
			for deadline := time.Now().Add(localtest.Patience); !definite(r.status(at, users[i])) && time.Now().Before(deadline); {
			}
		})
	}
}

func inLanes(n int, do func(i int)) {
	const width = 16
	var lanes sync.WaitGroup
	for lane := range width {
		lanes.Go(func() {
			for i := lane; i < n; i += width {
				do(i)
			}
		})
	}
	lanes.Wait()
}

func definite(a answer) bool { return !slices.Contains([]string{"", "BUSY", "UNAVAILABLE"}, a.Status) }

func checkHistory(history []exchange, orderID string, p places) error {
	var last, lastSubmitted answer
	for _, e := range history {
		if e.submitted {
			lastSubmitted = e.answer
		}
		if !definite(e.answer) {
			continue
		}
		if err := checkStep(last, e.answer, orderID, p); err != nil {
			return err
		}
		last = e.answer
	}
	switch {
	case orderID != "" && last.Status != "COMPLETED":
		return fmt.Errorf("ended with %s", last.Status)
	case orderID != "" && slices.Contains([]string{"SOLD_OUT", "ENDED", "NOT_ELIGIBLE"}, lastSubmitted.Status):
		return fmt.Errorf("was turned away with %s", lastSubmitted.Status)
	case last.Status == "QUEUING":
		return fmt.Errorf("is still at place %d", last.Position)
	}
	return nil
}

func checkStep(last, next answer, orderID string, p places) error {
	queued := last.Status == "QUEUING" && p == placesKept
	switch {
	case next.Status == "COMPLETED" && (orderID == "" || next.OrderID != orderID):
		return fmt.Errorf("was told of order %q", next.OrderID)
	case last.Status == "COMPLETED" && next.Status != "COMPLETED":
		return fmt.Errorf("heard %s after COMPLETED", next.Status)
	case next.Status == "FAILED" && next.Message == "":
		return fmt.Errorf("heard %s without a reason", next.Status)
	case queued && !slices.Contains([]string{"QUEUING", "COMPLETED", "FAILED"}, next.Status):
		return fmt.Errorf("heard %s after QUEUING", next.Status)
	case queued && next.Position > last.Position:
		return fmt.Errorf("went back from place %d to %d", last.Position, next.Position)
	}
	return nil
}

func retell(history []exchange) string {
	var statuses []string
	for _, e := range history {
		statuses = append(statuses, fmt.Sprintf("%s(submitted %t, %s)", e.Status, e.submitted, e.told.Format("05.000")))
	}
	return strings.Join(statuses, " ")
}

// checkFairness fails if a buyer who held a unit before another first asked got
// the later ticket or, in sync mode, the later order.
func (r *rig) checkFairness(p places) {
	r.Helper()
	type order struct {
		Epoch int64
		User  string
	}
	rows, _ := r.pool.Query(r.Context(),
		"SELECT coalesce(epoch, 0), user_id FROM seckill_orders WHERE product_id = $1 ORDER BY epoch, ticket, id", product)
	orders, err := pgx.CollectRows(rows, pgx.RowToStructByPos[order])
	r.ok(err)
	latestArrival := map[int64]time.Time{}
	for _, o := range orders {
		history := r.told.byBuyer[o.User]
		// A dead letter that is retried goes to the end of the queue.
		firstPlaceCounts := p == placesKept && !strings.HasPrefix(o.User, "bad")
		held := slices.IndexFunc(history, func(e exchange) bool { return e.Status == "COMPLETED" || e.Status == "QUEUING" && firstPlaceCounts })
		if history[held].told.Before(latestArrival[o.Epoch]) {
			r.Fatalf("%s was overtaken", o.User)
		}
		if history[0].asked.After(latestArrival[o.Epoch]) {
			latestArrival[o.Epoch] = history[0].asked
		}
	}
}

// heard counts the answers with one of the statuses.
func (r *rig) heard(statuses ...string) (n int) {
	r.told.mu.Lock()
	defer r.told.mu.Unlock()
	for _, history := range r.told.byBuyer {
		for _, e := range history {
			if slices.Contains(statuses, e.Status) {
				n++
			}
		}
	}
	return n
}
