package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/seckill/internal/inventory"
	"github.com/poolwatch/poolwatch/seckill/internal/link"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

var errSoldWithoutBroker = errors.New("instances without a broker are selling it; it gets this broker once they have stopped")

// sharesBroker reports whether the product has this instance's broker, or neither has one.
func (e *Engine) sharesBroker(row *store.Product) bool {
	if e.Link == nil {
		return row.Broker == ""
	}
	return row.Broker != "" && row.Broker == e.Link.ID()
}

// withOtherBroker deals with a product that needs a queue, and whose broker is not this instance's.
func (r *reconciler) withOtherBroker(ctx context.Context, row *store.Product) error {
	r.setQueue(nil)
	e := r.engine
	switch {
	case e.Link != nil && e.Link.ID() == "":
		return nil // it may yet turn out to be the same
	case row.Broker != "":
		r.refuse(fmt.Errorf("its queue is the topic %s, on a broker that this instance does not have: %w", link.Topic(row.Broker), inventory.ErrNeedsBroker))
		return nil
	case !row.HasQueue():
		return r.bind(ctx, row)
	case row.InUse || row.Leased:
		// A report lapses only some time after its instance has stopped.
		if time.Since(r.followed) > strayAfter {
			r.refuse(errSoldWithoutBroker)
		}
		return nil
	}
	switch err := e.MayRebuild(ctx, *row, r.served); {
	case errors.Is(err, inventory.ErrStray):
		r.refuse(err)
		return nil
	case err != nil:
		return err
	}
	return r.bind(ctx, row)
}

// bind gives the instance's broker, if it is up, to a product that has none.
func (r *reconciler) bind(ctx context.Context, row *store.Product) error {
	e := r.engine
	if row.Broker != "" || !e.Link.Up() {
		return nil
	}
	defer e.Reread(ctx)
	if err := e.Store.Bind(ctx, *row, e.Link.ID()); err != nil {
		return err
	}
	e.Log.Info("the product has this broker from now on", "product", r.id)
	e.wakeResults.send()
	return nil
}

// linkChanged is the Link's Changed.
func (e *Engine) linkChanged(err error) {
	if err != nil {
		e.brokerFailed("cannot reach the broker; new buyers are answered UNAVAILABLE", err)
	} else {
		e.Log.Info("connected to the broker", "broker", e.Link.Broker.Info().Address, "topic", link.Topic(e.Link.ID()))
	}
	for _, s := range e.sellers.Load().all {
		s.changed.notify()
		s.wakeReconciler.send()
	}
}

func (e *Engine) brokerFailed(message string, err error) {
	e.Meter.BrokerFailure()
	e.Warn(message, "", err)
}
