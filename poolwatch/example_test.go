package poolwatch_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/poolwatch/poolwatch/poolwatch"
)

func ExampleWatcher_Handler() {
	w := poolwatch.New(poolwatch.Options{Service: "shop"})
	defer w.Close()

	registry := prometheus.NewRegistry()
	registry.MustRegister(w)
	mux := http.NewServeMux()
	mux.Handle("/poolwatch/", w.Handler())
	mux.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))

	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/poolwatch/feed", nil))
	fmt.Println(answer.Code, answer.Header().Get("Content-Type"))
	// Output: 200 application/json
}

func ExampleGate() {
	w := poolwatch.New(poolwatch.Options{Service: "shop"})
	defer w.Close()
	gate, err := w.NewGate("checkout", poolwatch.GateOptions{Pool: "orders", Permits: 2, MaxWait: 10 * time.Millisecond})
	if err != nil {
		log.Print(err)
		return
	}

	for buyer := range 3 {
		permit, err := gate.Acquire(context.Background())
		if errors.Is(err, poolwatch.ErrBusy) {
			fmt.Println("buyer", buyer, "is told to try again")
			continue
		}
		defer permit.Release()
		fmt.Println("buyer", buyer, "goes on to the pool")
	}
	// Output:
	// buyer 0 goes on to the pool
	// buyer 1 goes on to the pool
	// buyer 2 is told to try again
}
