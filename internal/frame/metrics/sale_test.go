package metrics

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/poolwatch/poolwatch/internal/frame"
)

func TestAStrayInstanceExportsNoStock(t *testing.T) {
	var tally SaleTally
	tally.Add(frame.SaleFrame{Period: frame.Period{Span: frame.FrameLength}, StockLeft: frame.Steady(600)})
	for blind, want := range map[frame.Blindness]int{frame.BlindRedis: 5, frame.BlindStray: 0} {
		status := frame.SaleStatus{Blind: []frame.Blindness{blind}, Books: []frame.Books{{Product: "7", OnSale: 600}}}
		sale := prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { tally.Collect(out, Process{}, status) })
		if got := testutil.CollectAndCount(sale, SaleStockLeft.Name, SaleUnits.Name); got != want {
			t.Errorf("blind to %s: %d series of stock, want %d", blind, got, want)
		}
	}
}
