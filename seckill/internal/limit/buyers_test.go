package limit

import (
	"strconv"
	"testing"
	"time"
)

func TestABuyerGetsTheBurstAndThenTheRate(t *testing.T) {
	l := NewBuyers(10, 20)
	now := time.Now()
	for i := range 20 {
		if _, ok := l.Allow("ann", now); !ok {
			t.Fatalf("request %d of the burst was refused", i+1)
		}
	}
	wait, ok := l.Allow("ann", now)
	if ok || wait != 100*time.Millisecond {
		t.Fatalf("after the burst: %v, %t", wait, ok)
	}
	allowed := 0
	for ms := range 1000 {
		if _, ok := l.Allow("ann", now.Add(time.Duration(ms+1)*time.Millisecond)); ok {
			allowed++
		}
	}
	if allowed != 10 {
		t.Errorf("%d were allowed in the next second", allowed)
	}
}

func TestACrowdNeitherIsLimitedNorFreesABuyerWhoHammers(t *testing.T) {
	l := NewBuyers(1, 2)
	now := time.Now()
	l.Allow("hammer", now)
	l.Allow("hammer", now)
	for i := range 5 * sets * ways {
		if _, ok := l.Allow(strconv.Itoa(i), now); !ok {
			t.Fatalf("newcomer %d was refused", i)
		}
	}
	if _, ok := l.Allow("hammer", now); ok {
		t.Error("the crowd freed the buyer")
	}
}
