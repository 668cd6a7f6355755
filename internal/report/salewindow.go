package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// SaleWindow is the recent past of one service's sale, on all its instances.
type SaleWindow struct {
	Service   string         `json:"service"`
	Instances []SaleInstance `json:"instances"`
	// Departed are as a pool's.
	Departed []SaleInstance `json:"-"`
}

// Served returns the instances and the departed ones. It may share the window's memory.
func (w SaleWindow) Served() []SaleInstance { return append(slices.Clip(w.Instances), w.Departed...) }

// SaleInstance is the recent past of a sale in one process.
type SaleInstance struct {
	Presence
	frame.SaleFeed
}

// Summary sums up the last d of the instances that still report.
func (w SaleWindow) Summary(d time.Duration) frame.SaleFrame {
	var frames []frame.SaleFrame
	for _, instance := range w.Instances {
		if !instance.Stale {
			frames = append(frames, frame.MergeSaleFrames(frame.OverTime, lastOf(instance.Frames, d)))
		}
	}
	return frame.MergeSaleFrames(frame.AcrossInstances, frames)
}

// CompleteUntil is how far every instance that still reports has. Beyond it, their sum would show a dip that is not there.
func (w SaleWindow) CompleteUntil() (end time.Time) {
	for i := range w.Instances {
		if in := &w.Instances[i]; !in.Stale && len(in.Frames) > 0 {
			end = frame.Earlier(end, in.Frames[len(in.Frames)-1].End)
		}
	}
	return end
}

// Series returns the whole service's frames, one for each step that has data.
func (w SaleWindow) Series(step time.Duration) []frame.SaleFrame {
	instances := make([][]frame.SaleFrame, len(w.Instances))
	for i, instance := range w.Instances {
		instances[i] = instance.Frames
	}
	return frame.Resample(instances, step, frame.MergeSaleFrames)
}

// StatusAt returns the instance's status, with every audit that is overdue by
// now marked as blind.
func (in SaleInstance) StatusAt(now time.Time) frame.SaleStatus {
	status, products := in.SaleStatus, in.Products
	tellsBlindness := products > 0
	if !tellsBlindness {
		products = len(in.Books)
		if products == frame.MaxBooks {
			products = frame.MaxProducts
		}
	}
	status.Books = slices.Clone(status.Books)
	for i, b := range status.Books {
		// The status is as old as the last reading of the feed.
		if b.Blind == "" && b.AuditOverdue(now.Add(-in.Resolution), products) {
			status.Books[i].Blind = frame.BlindAudit
			if len(status.Blind) == 0 {
				status.Blind = []frame.Blindness{frame.BlindAudit}
			}
		}
	}
	return status
}

// Current sums up the last d of the instances whose status passes sees, such as
// SaleStatus.SeesQueue. Its Span is 0 if there is none.
func (w SaleWindow) Current(now time.Time, d time.Duration, sees func(frame.SaleStatus) bool) frame.SaleFrame {
	w.Instances = slices.DeleteFunc(slices.Clone(w.Instances), func(in SaleInstance) bool {
		status := in.StatusAt(now)
		// A feed that does not say why its audits stopped may have lost either server.
		unexplained := in.Products == 0 && len(status.Blind) > 0
		return unexplained || !sees(status)
	})
	return w.Summary(d)
}

// Unseen says in a sentence what cannot be seen of the sale, or is empty if all can.
func (w SaleWindow) Unseen(now time.Time) string {
	reporting := false
	for _, in := range w.Instances {
		if in.Stale {
			continue
		}
		reporting = true
		if blind := in.StatusAt(now).Blind; len(blind) > 0 {
			return fmt.Sprintf("The sale's instance %s %s.", in.Instance, sayBlindness(blind[0]))
		}
	}
	if !reporting {
		return "No instance of the sale is reporting."
	}
	return ""
}

// sayBlindness completes a sentence about an instance.
func sayBlindness(b frame.Blindness) string {
	switch b {
	case frame.BlindPostgres:
		return "cannot read PostgreSQL"
	case frame.BlindRedis:
		return "cannot reach Redis"
	case frame.BlindStray:
		return "refuses a product, because it was not given the Redis or the broker that holds its queue"
	case frame.BlindBroker:
		return "cannot reach the broker"
	case frame.BlindRebuild:
		return "waits for a queue to be rebuilt in Redis"
	default:
		return "has no recent audit of the books"
	}
}
