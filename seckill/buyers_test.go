package seckill_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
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
	return send(http.MethodPost, at.url()+"/seckill/submit", body, header...)
}

func (at instance) get(route string, header ...string) answer {
	return send(http.MethodGet, at.url()+"/seckill/"+route, "", header...)
}

// record is what each buyer was told, in order.
type record struct {
	mu        sync.Mutex
	byBuyer   map[string][]exchange
	completed map[string]bool
	requests  int
}

type exchange struct {
	answer
	submitted   bool
	asked, told time.Time
}

func (r *record) add(user string, submitted bool, ask func() answer) answer {
	asked := time.Now()
	e := exchange{answer: ask(), submitted: submitted, asked: asked}
	e.told = time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byBuyer == nil {
		r.byBuyer, r.completed = map[string][]exchange{}, map[string]bool{}
	}
	r.byBuyer[user] = append(r.byBuyer[user], e)
	r.requests++
	if e.Status == "COMPLETED" {
		r.completed[user] = true
	}
	return e.answer
}

func (r *record) counts() (requests, completed int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests, len(r.completed)
}

func (r *rig) submit(at instance, user string) answer {
	return r.told.add(user, true, func() answer { return at.post(fmt.Sprintf(`{"productId": %s, "userId": %q}`, product, user)) })
}

func (r *rig) status(at instance, user string) answer {
	return r.told.add(user, false, func() answer { return at.get("queue-status?productId=" + product + "&userId=" + url.QueryEscape(user)) })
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
