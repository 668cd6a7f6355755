package adaptive

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

const ceiling = 160

// server gives the callers a second that it serves with so many inside.
type server func(inside float64) float64

var (
	hotRow   server = func(n float64) float64 { return 1500 * min(1, 0.7*n) / math.Pow(max(1, n/2), 0.25) }
	manyRows server = func(n float64) float64 { return 6000 * n / (n + 3) / (1 + n/300) }
	roomy    server = func(n float64) float64 { return n / 0.05 }
)

func (s server) best(instances int) (throughput, hold float64) {
	for each := 1; each <= ceiling; each++ {
		if n := float64(each * instances); s(n) > throughput {
			throughput, hold = s(n), n/s(n)
		}
	}
	return throughput, hold
}

// fleet is instances with callers always waiting, in front of one server that ends holds in the order in which they began.
type fleet struct {
	random *rand.Rand
	now    time.Duration
	limits []*Limit
	// skew is each instance's clock less the first one's, times its number.
	skew   time.Duration
	inUse  []int
	inside []permit
}

type permit struct {
	instance, others int
	since            time.Duration
}

func newFleet(seed uint64, instances int) *fleet {
	f := &fleet{random: rand.New(rand.NewPCG(seed, 0)), now: time.Duration(1.9e18) + time.Duration(seed)*37*time.Millisecond, inUse: make([]int, instances)}
	for range instances {
		f.limits = append(f.limits, New(ceiling))
	}
	return f
}

// run has so many callers on each instance. It returns the throughput and the mean hold, and for how long any caller had to wait.
func (f *fleet) run(s server, callers int, d time.Duration) (throughput, hold float64, waited time.Duration) {
	var done, held float64
	for end := f.now + d; f.now < end; {
		queued := false
		for i, l := range f.limits {
			l.Advance(f.now + time.Duration(i)*f.skew)
			for ; f.inUse[i] < min(callers, l.Permits()); f.inUse[i]++ {
				f.inside = append(f.inside, permit{i, f.inUse[i], f.now})
			}
			l.Observe(f.inUse[i], f.inUse[i] < callers)
			queued = queued || f.inUse[i] < callers
		}
		passed := time.Duration((0.5 + f.random.Float64()) / s(float64(len(f.inside))) * float64(time.Second))
		f.now += passed
		if queued {
			waited += passed
		}
		p := f.inside[0]
		f.inside, f.inUse[p.instance] = f.inside[1:], f.inUse[p.instance]-1
		f.limits[p.instance].Advance(f.now + time.Duration(p.instance)*f.skew)
		f.limits[p.instance].Released(f.now-p.since, p.others, false)
		done, held = done+1, held+(f.now-p.since).Seconds()
	}
	return done / d.Seconds(), held / done, waited
}

func TestItFindsTheKneeWithinTenSecondsAndFollowsIt(t *testing.T) {
	for seed := range uint64(6) {
		for _, instances := range []int{1, 4} {
			f := newFleet(seed, instances)
			f.skew = time.Duration(seed) * time.Millisecond
			for i, s := range []server{hotRow, manyRows, hotRow, manyRows}[seed%2:] {
				f.run(s, 500, 8*time.Second)
				throughput, hold, _ := f.run(s, 500, 2*time.Second)
				if best, bestHold := s.best(instances); throughput < 0.85*best || hold > 2.5*bestHold {
					t.Errorf("seed %d, %d instances, load %d: %.2f of the best throughput, at %.1f times its hold", seed, instances, i, throughput/best, hold/bestHold)
				}
			}
		}
	}
}

func TestItLeapsDownWhenARushThatNeededManyPermitsTurnsToOneRow(t *testing.T) {
	steepRow := server(func(n float64) float64 { return 2500 / math.Sqrt(max(1, n/4)) })
	for seed := range uint64(6) {
		f := newFleet(seed, 4)
		f.run(func(n float64) float64 { return min(n, 200) / 0.025 }, 500, 5*time.Second)
		f.run(steepRow, 500, 7*time.Second)
		throughput, hold, _ := f.run(steepRow, 500, 3*time.Second)
		if best, bestHold := steepRow.best(4); throughput < 0.85*best || hold > 2.5*bestHold {
			t.Errorf("seed %d: %.2f of the best throughput, at %.1f times its hold", seed, throughput/best, hold/bestHold)
		}
	}
}

func TestACutThatAStallBroughtAboutIsSoonUndone(t *testing.T) {
	slowButRoomy := server(func(n float64) float64 { return n / 0.1 })
	for seed := range uint64(6) {
		f := newFleet(seed, 1)
		f.limits[0].Reset(18)
		f.run(slowButRoomy, 2, 5*time.Second)
		f.run(func(float64) float64 { return 10 }, 30, time.Second)
		cut := f.limits[0].Most()
		f.run(slowButRoomy, 14, 4*time.Second)
		if cut > 8 || f.limits[0].Most() < 14 {
			t.Errorf("seed %d: %d permits after the stall, and %d when it had been over for 4 s", seed, cut, f.limits[0].Most())
		}
	}
}

func TestWithoutOverloadNobodyWaits(t *testing.T) {
	f := newFleet(1, 2)
	for _, callers := range []int{1, 150, 10, ceiling} {
		if _, _, waited := f.run(roomy, callers, 5*time.Second); waited > 0 {
			t.Errorf("%d callers waited for %s", callers, waited)
		}
	}
}

func TestItStaysAtACeilingThatIsBelowTheKnee(t *testing.T) {
	f := newFleet(1, 1)
	f.run(roomy, 1, time.Second)
	if throughput, _, _ := f.run(roomy, 500, 20*time.Second); throughput < 0.9*roomy(ceiling) {
		t.Errorf("%.2f of what the ceiling gives", throughput/roomy(ceiling))
	}
}

func TestItOpensUpOnceTheRushIsOver(t *testing.T) {
	f := newFleet(1, 1)
	f.run(hotRow, 500, 5*time.Second)
	during := f.limits[0].Most()
	f.run(hotRow, 1, 2*time.Second)
	if during > 8 || f.limits[0].Permits() != ceiling {
		t.Errorf("%d permits in the rush, and %d after it", during, f.limits[0].Permits())
	}
}

func TestItOpensUpAsSoonAfterARushWithLongHolds(t *testing.T) {
	f := newFleet(1, 1)
	f.run(func(float64) float64 { return 1 }, 500, 10*time.Minute)
	l := f.limits[0]
	during := l.Most()
	l.Observe(0, false)
	for range 5 {
		f.now += 250 * time.Millisecond
		l.Advance(f.now)
	}
	if during > 8 || l.Permits() != ceiling {
		t.Errorf("%d permits in the rush, and %d after it", during, l.Permits())
	}
}

func TestThePermitsStayFromOneToTheCeilingWhateverTheClockDoes(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		top := 1 + random.IntN(20)
		l, now := New(top), time.Duration(1.9e18)
		for range 2000 {
			now += time.Duration(math.Pow(10, 5+4*random.Float64()))
			if random.IntN(200) == 0 {
				now += time.Duration(random.Int64N(int64(2*time.Hour))) - time.Hour
			}
			l.Advance(now)
			l.Released(time.Duration(random.IntN(3))*time.Duration(random.Int64N(1e7)), random.IntN(top), random.IntN(5) == 0)
			l.Observe(l.Permits(), random.IntN(20) > 0)
			if l.Permits() < 1 || l.Permits() > l.Most() || l.Most() > top {
				t.Fatalf("seed %d: %d permits, at most %d, under a ceiling of %d", seed, l.Permits(), l.Most(), top)
			}
		}
	}
}
