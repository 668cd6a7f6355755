package localtest

import (
	"slices"
	"testing"
	"time"
)

// Variant is one way to do a job.
type Variant struct {
	Name string
	// Time does it n times.
	Time func(n int) time.Duration
}

// Repeating is the Variant of a job in this process.
func Repeating(b *testing.B, name string, job func() error) Variant {
	return Variant{name, func(n int) time.Duration {
		began := time.Now()
		for range n {
			if err := job(); err != nil {
				b.Fatal(err)
			}
		}
		return time.Since(began)
	}}
}

// Compare takes the variants in turns, and reports the time of each as a multiple of the first's.
// That is the median of the rounds, since a round trip takes twice as long whenever its two ends change processors.
func Compare(b *testing.B, variants ...Variant) {
	// Long rounds would fill the benchmark's time at once, and the median of so few is noise.
	const batch, leastRounds = 200, 15
	ratios, spent := make([][]float64, len(variants)), make([]time.Duration, len(variants))
	var bare time.Duration
	for round := 0; round < leastRounds || b.Loop(); round++ {
		for turn := range variants {
			i := (round + turn) % len(variants)
			spent[i] = variants[i].Time(batch)
		}
		bare += spent[0]
		for i := range variants {
			ratios[i] = append(ratios[i], float64(spent[i])/float64(spent[0]))
		}
	}
	rounds := len(ratios[0])
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(bare)/float64(rounds*batch), variants[0].Name+"-ns")
	for i, v := range variants[1:] {
		b.ReportMetric(slices.Sorted(slices.Values(ratios[i+1]))[rounds/2], v.Name+"/"+variants[0].Name)
	}
}
