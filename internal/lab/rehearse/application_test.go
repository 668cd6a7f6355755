package rehearse

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
)

// The code of a generated service. All its routes go through the same few helpers.

type endpoint struct {
	pattern, function, table string
	handler                  func(context.Context, *request) error
}

var handlers = []endpoint{
	{"GET /products", "listProducts", "products", listProducts},
	{"GET /search", "searchCatalogue", "keywords", searchCatalogue},
	{"POST /cart", "fillCart", "carts", fillCart},
	{"POST /checkout", "placeOrder", "orders", placeOrder},
	{"GET /account", "showAccount", "accounts", showAccount},
	{"GET /invoices/{id}", "renderInvoice", "invoices", renderInvoice},
	{"POST /reviews", "postReview", "reviews", postReview},
	{"nightly settlement", "settlePayments", "payments", settlePayments},
}

func listProducts(ctx context.Context, q *request) error    { return q.serve(ctx) }
func searchCatalogue(ctx context.Context, q *request) error { return q.serve(ctx) }
func fillCart(ctx context.Context, q *request) error        { return q.serve(ctx) }
func placeOrder(ctx context.Context, q *request) error      { return q.serve(ctx) }
func showAccount(ctx context.Context, q *request) error     { return q.serve(ctx) }
func renderInvoice(ctx context.Context, q *request) error   { return q.serve(ctx) }
func postReview(ctx context.Context, q *request) error      { return q.serve(ctx) }
func settlePayments(ctx context.Context, q *request) error  { return q.serve(ctx) }

// shape is how a route uses the pool.
type shape int

const (
	queries     shape = iota // a connection for each statement
	transaction              // one for all, and a write
	connection               // one for all, with no transaction
	shapes
)

// route is one endpoint of a service. Its faults are those at the trouble's full level.
type route struct {
	endpoint
	shape      shape
	statements int
	// rate is on each instance. A statement takes mean seconds, with a log-normal tail.
	rate, mean, tail float64

	moreCallers float64
	// slowdown multiplies all its statements, and slowStatement is added to the first.
	slowdown                              float64
	slowStatement, remoteCall, slowReader time.Duration
	// hot and leaks are shares of its callers.
	hot, leaks float64
	// nests does not depend on the level: it is in the code, and bites only under load.
	nests bool
	// detached callers have the program's context, and none of their own.
	detached bool
}

func (r *route) connections() float64 { return r.rate * r.mean * float64(r.statements) }

// atLeast gives a rare route more callers, with shorter statements to match.
func (r *route) atLeast(rate float64) {
	if r.rate < rate {
		r.rate, r.mean = rate, r.mean*r.rate/rate
	}
}

// alias is in the text of one statement alone.
func (r *route) alias(statement int) string { return fmt.Sprintf("%s_%d", r.table, statement+1) }

type request struct {
	*route
	service *service
	stack   stack
	level   float64
	random  *rand.Rand
	// shift keeps it off the row of its twin, on a service that runs the same load at the same time.
	shift int
}

func (q *request) happens(share float64) bool { return q.random.Float64() < q.level*share }

// some is a long-tailed duration with that mean, at the present level.
func (q *request) some(d time.Duration) time.Duration {
	return time.Duration(q.level * float64(d) * q.logNormal(0.3))
}

func (q *request) logNormal(sigma float64) float64 {
	return math.Exp(sigma*q.random.NormFloat64() - sigma*sigma/2)
}

func (q *request) serve(ctx context.Context) error {
	switch q.shape {
	case transaction:
		return q.inTransaction(ctx)
	case connection:
		return q.onConnection(ctx)
	}
	return q.runAll(ctx, q.stack.poolOf(q.service))
}

func (q *request) inTransaction(ctx context.Context) error {
	tx, err := q.stack.poolOf(q.service).begin(ctx)
	if err != nil {
		return err
	}
	if q.happens(q.leaks) {
		q.service.forget(tx.release)
		return nil
	}
	defer tx.release()
	product := 2 + (q.shift+q.random.IntN(stockRows-1))%(stockRows-1)
	if q.happens(q.hot) {
		product = 1
	}
	if err := tx.exec(ctx, "UPDATE stock SET units = units - 1 WHERE product = ?", product); err != nil {
		return err
	}
	if err := q.runAll(ctx, tx); err != nil {
		return err
	}
	if err := q.between(ctx); err != nil {
		return err
	}
	return tx.commit()
}

func (q *request) onConnection(ctx context.Context) error {
	conn, err := q.stack.poolOf(q.service).acquire(ctx)
	if err != nil {
		return err
	}
	if q.happens(q.leaks) {
		q.service.forget(conn.release)
		return nil
	}
	defer conn.release()
	if err := q.runAll(ctx, conn); err != nil {
		return err
	}
	return q.between(ctx)
}

// between is what the application does with a connection in hand.
func (q *request) between(ctx context.Context) error {
	pause.For(ctx, time.Duration(q.logNormal(1)*float64(time.Millisecond))+q.some(q.remoteCall))
	if q.nests {
		return q.stack.poolOf(q.service).exec(ctx, "SELECT 1")
	}
	return nil
}

func (q *request) runAll(ctx context.Context, on querier) error {
	for i := range q.statements {
		if err := q.run(ctx, on, i); err != nil {
			return err
		}
	}
	return nil
}

// run has the server sleep through a statement, so that a service needs connections and not processors.
func (q *request) run(ctx context.Context, on querier, statement int) error {
	takes, reading := q.mean*q.logNormal(q.tail)*(1+q.level*q.slowdown), time.Duration(0)
	if statement == 0 {
		takes += q.some(q.slowStatement).Seconds()
		reading = q.some(q.slowReader)
	}
	rows, err := on.query(ctx, q.stack.slowLines+q.alias(statement), takes)
	if err != nil {
		return err
	}
	if q.shape == queries && rows.Next() && q.happens(q.leaks/float64(q.statements)) {
		q.service.forget(rows.Close)
		return nil
	}
	defer rows.Close()
	for rows.Next() && (reading == 0 || pause.For(ctx, reading/(lines-1))) {
	}
	return rows.Err()
}
