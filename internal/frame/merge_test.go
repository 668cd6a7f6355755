package frame_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/poolwatch/poolwatch/internal/frame"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// fill draws every figure in v, so that a field which a merge forgets is noticed.
func fill(t *rapid.T, v reflect.Value) {
	switch field := v.Addr().Interface().(type) {
	case *frame.Period, *frame.ErrorCounts:
	case *frame.Sketch:
		*field = sketchOf([]time.Duration{time.Duration(rapid.Int64Range(1, 1e9).Draw(t, "duration"))})
	case *frame.Gauge:
		n := rapid.Int32Range(1, 100).Draw(t, "level")
		*field = frame.Gauge{Last: n, Min: n - 1, Max: n + 2, Mean: float32(n)}
	case *float64:
		*field = rapid.Float64Range(0.01, 1).Draw(t, "share")
	default:
		switch v.Kind() {
		case reflect.Struct:
			for i := range v.NumField() {
				fill(t, v.Field(i))
			}
		case reflect.Array:
			for i := range v.Len() {
				fill(t, v.Index(i))
			}
		default:
			v.SetInt(rapid.Int64Range(1, 1000).Draw(t, "count"))
		}
	}
}

func drawFrames[F any](t *rapid.T, axis frame.Axis) []F {
	frames := make([]F, rapid.IntRange(2, 6).Draw(t, "frames"))
	for i := range frames {
		period := frame.Period{End: noon, Span: frame.FrameLength}
		if axis == frame.OverTime {
			period.End = noon.Add(time.Duration(i+1) * frame.FrameLength)
		}
		v := reflect.ValueOf(&frames[i]).Elem()
		fill(t, v)
		v.FieldByName("Period").Set(reflect.ValueOf(period))
	}
	return frames
}

func checkMerge[F any](t *testing.T, merge func(frame.Axis, []F) F) {
	rapid.Check(t, func(t *rapid.T) {
		axis := rapid.SampledFrom([]frame.Axis{frame.OverTime, frame.AcrossInstances}).Draw(t, "axis")
		frames := drawFrames[F](t, axis)
		split := rapid.IntRange(1, len(frames)-1).Draw(t, "split")
		whole, staged := merge(axis, frames), merge(axis, []F{merge(axis, frames[:split]), merge(axis, frames[split:])})
		if diff := cmp.Diff(whole, staged, cmpopts.EquateApprox(1e-4, 0)); diff != "" {
			t.Fatalf("merging in stages differs: %s", diff)
		}
		for field, value := range reflect.ValueOf(whole).Fields() {
			if value.IsZero() && field.Name != "Errors" {
				t.Fatalf("the merge drops %s", field.Name)
			}
		}
	})
}

func TestMergesKeepEveryFieldAndMayBeStaged(t *testing.T) {
	t.Run("pool", func(t *testing.T) { checkMerge(t, frame.MergePoolFrames) })
	t.Run("gate", func(t *testing.T) { checkMerge(t, frame.MergeGateFrames) })
	t.Run("sale", func(t *testing.T) { checkMerge(t, frame.MergeSaleFrames) })
}

func TestZoomingOutKeepsPeaksAndCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		frames := drawFrames[frame.PoolFrame](t, frame.OverTime)
		step := time.Duration(rapid.IntRange(1, 8).Draw(t, "step")) * frame.FrameLength
		peakAndCount := func(frames []frame.PoolFrame) (peak int32, count int64) {
			for _, f := range frames {
				peak, count = max(peak, f.Waiters.Max), count+f.Timeouts
			}
			return peak, count
		}
		series := frame.Resample([][]frame.PoolFrame{frames, slices.Clone(frames)}, step, frame.MergePoolFrames)
		peak, count := peakAndCount(frames)
		if gotPeak, gotCount := peakAndCount(series); gotPeak != 2*peak || gotCount != 2*count {
			t.Fatalf("two instances with peak %d and count %d gave %d and %d", peak, count, gotPeak, gotCount)
		}
	})
}

func TestErrorCodesAreBoundedAndNoneIsLost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		codes := rapid.SliceOf(rapid.StringMatching(`[0-9]{1,2}`)).Draw(t, "codes")
		var counts frame.ErrorCounts
		for _, code := range codes {
			counts = counts.With(frame.ErrorCode(code), 1)
		}
		var sum int64
		for _, c := range counts {
			sum += c.Count
		}
		if len(counts) > frame.MaxErrorCodes+1 || sum != int64(len(codes)) {
			t.Fatalf("%d codes became %v", len(codes), counts)
		}
	})
}
