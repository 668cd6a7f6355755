package seckill_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/local/localtest"
)

var client = &http.Client{Timeout: localtest.Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 3 * time.Second}}

// answer is what a buyer was told. Status is empty if the request failed.
type answer struct {
	Status        string  `json:"status"`
	Product       string  `json:"productId"`
	OrderID       string  `json:"orderId"`
	Position      int64   `json:"position"`
	EstimatedWait float64 `json:"estimatedWait"`
	Message       string  `json:"message"`

	code       int
	retryAfter string
}

func send(method, address, body string, header ...string) (a answer) {
	request := must(http.NewRequest(method, address, strings.NewReader(body)))
	for i := 0; i < len(header); i += 2 {
		request.Header.Add(header[i], header[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{Message: err.Error()}
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&a); err != nil {
		return answer{Message: err.Error()}
	}
	a.code, a.retryAfter = response.StatusCode, response.Header.Get("Retry-After")
	return a
}

func (at instance) post(body string, header ...string) answer {
	return send(http.MethodPost, at.url+"/seckill/submit", body, header...)
}

func (at instance) get(route string, header ...string) answer {
	return send(http.MethodGet, at.url+"/seckill/"+route, "", header...)
}

// record is every answer that each buyer got, in order.
type record struct {
	mu      sync.Mutex
	byBuyer map[string][]answer
}

func (r *record) add(user string, a answer) answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byBuyer == nil {
		r.byBuyer = map[string][]answer{}
	}
	r.byBuyer[user] = append(r.byBuyer[user], a)
	return a
}

func (r *rig) submit(at instance, user string) answer {
	return r.told.add(user, at.post(fmt.Sprintf(`{"productId": %s, "userId": %q}`, product, user)))
}

func (r *rig) status(at instance, user string) answer {
	return r.told.add(user, at.get("queue-status?productId="+product+"&userId="+url.QueryEscape(user)))
}

// await asks until the answer has the wanted status.
func (r *rig) await(want string, ask func(instance, string) answer, at instance, user string) answer {
	r.Helper()
	return localtest.Await(r, user+" to hear "+want, func() (answer, error) {
		a := ask(at, user)
		if a.Status != want {
			return a, fmt.Errorf("heard %+v", a)
		}
		return a, nil
	})
}

// buy submits until the buyer has an order.
func (r *rig) buy(at instance, user string) answer {
	r.Helper()
	return r.await("COMPLETED", r.submit, at, user)
}

// enqueue puts n buyers in the queue one after another, while writes are held.
func (r *rig) enqueue(at instance, prefix string, n int) (users []string) {
	r.Helper()
	for i := range n {
		users = append(users, fmt.Sprint(prefix, i))
		r.await("QUEUING", r.submit, at, users[i])
	}
	return users
}

func (r *rig) expect(got answer, code int, status string) answer {
	r.Helper()
	if got.code != code || got.Status != status {
		r.Fatalf("got %+v, want %d %s", got, code, status)
	}
	return got
}

// crowd is buyers who keep coming: each clicks twice, then asks for the result,
// at one instance after another.
type crowd struct {
	completed atomic.Int64
	leave     func()
}

const (
	crowdLanes = 8
	// crowdPace leaves the servers most of a small machine.
	crowdPace = 20 * time.Millisecond
)

func (r *rig) startCrowd(instances ...instance) *crowd {
	ctx, cancel := context.WithCancel(r.Context())
	var lanes sync.WaitGroup
	c := &crowd{leave: func() { cancel(); lanes.Wait() }}
	r.Cleanup(c.leave)
	for lane := range crowdLanes {
		lanes.Go(func() {
			pace := time.NewTicker(crowdPace)
			defer pace.Stop()
			for n := 0; ctx.Err() == nil; n++ {
				user := fmt.Sprintf("crowd-%d-%d", lane, n)
				for i, ask := range []func(instance, string) answer{r.submit, r.submit, r.status} {
					if ask(instances[(lane+n+i)%len(instances)], user).Status == "COMPLETED" && i == 2 {
						c.completed.Add(1)
					}
				}
				<-pace.C
			}
		})
	}
	return c
}

// awaitOrders waits until n more of the crowd have been told COMPLETED.
func (c *crowd) awaitOrders(r *rig, n int64) {
	r.Helper()
	target := c.completed.Load() + n
	localtest.Eventually(r, "the crowd to get more orders", func() bool { return c.completed.Load() >= target })
}
