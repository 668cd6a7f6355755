package batcher

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
)

// server doubles numbers, one call for each error or nil that it is sent.
type server struct {
	outcomes chan error
	calls    [][]int
}

func (s *server) call(_ context.Context, in []int) (out []int, err error) {
	s.calls = append(s.calls, in)
	for _, n := range in {
		out = append(out, 2*n)
	}
	return out, <-s.outcomes
}

// arrive sends n requests one after another, and returns where their errors will be.
func arrive(ctx context.Context, t *testing.T, br *Batcher[int, int], n int) []error {
	errs := make([]error, n)
	for i := range n {
		go func() {
			var out int
			out, errs[i] = br.Do(ctx, i)
			if errs[i] == nil && out != 2*i {
				t.Errorf("request %d got the answer %d", i, out)
			}
		}()
		synctest.Wait()
	}
	return errs
}

func TestACrowdSharesBoundedCallsInOrderOfArrival(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{outcomes: make(chan error)}
		errs := arrive(t.Context(), t, New(t.Context(), s.call), 1+MaxBatch+5)
		close(s.outcomes)
		synctest.Wait()
		if len(s.calls) != 3 || len(s.calls[0]) != 1 || len(s.calls[1]) != MaxBatch || !slices.IsSorted(slices.Concat(s.calls...)) || errors.Join(errs...) != nil {
			t.Errorf("calls: %v; errors: %v", s.calls, errors.Join(errs...))
		}
	})
}

func TestACallerWhoLeavesCancelsNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{outcomes: make(chan error)}
		br := New(t.Context(), s.call)
		impatient, leave := context.WithCancel(t.Context())
		left, stayed := arrive(impatient, t, br, 2), arrive(t.Context(), t, br, 2)
		leave()
		synctest.Wait()
		close(s.outcomes)
		synctest.Wait()
		if !errors.Is(left[1], context.Canceled) || errors.Join(stayed...) != nil {
			t.Errorf("those who left: %v; those who stayed: %v", left, stayed)
		}
	})
}

func TestAFailedCallFailsTheBacklogButNotTheNewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, down := &server{outcomes: make(chan error, 1)}, errors.New("down")
		errs := arrive(t.Context(), t, New(t.Context(), s.call), 1+MaxBatch+1)
		s.outcomes <- down
		close(s.outcomes)
		synctest.Wait()
		if len(s.calls) != 2 || !errors.Is(errs[0], down) || !errors.Is(errs[MaxBatch], down) || errs[MaxBatch+1] != nil {
			t.Errorf("%d calls; errors %v, %v and %v", len(s.calls), errs[0], errs[MaxBatch], errs[MaxBatch+1])
		}
	})
}
