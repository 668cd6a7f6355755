package seckill_test

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// wire is a client that costs far less than net/http's, so that a benchmark on a
// small machine measures the server.
type wire struct {
	conn          net.Conn
	replies       *bufio.Reader
	body, request []byte
}

var nextBuyer atomic.Int64

// submit sends a buyer who has never asked, and returns the HTTP status and the body.
func (w *wire) submit() (int, []byte, error) {
	w.body = append(w.body[:0], `{"productId":`+product+`,"userId":"user-`...)
	w.body = append(strconv.AppendInt(w.body, nextBuyer.Add(1), 10), `"}`...)
	w.request = append(w.request[:0], "POST /seckill/submit HTTP/1.1\r\nHost: shop\r\nContent-Type: application/json\r\nContent-Length: "...)
	w.request = append(append(strconv.AppendInt(w.request, int64(len(w.body)), 10), "\r\n\r\n"...), w.body...)
	if _, err := w.conn.Write(w.request); err != nil {
		return 0, nil, err
	}
	var code, length int
	for {
		line, err := w.replies.ReadSlice('\n')
		if err != nil {
			return 0, nil, err
		}
		line = bytes.TrimSpace(line)
		if rest, ok := bytes.CutPrefix(line, []byte("HTTP/1.1 ")); ok {
			code, _ = strconv.Atoi(string(rest[:3]))
		} else if rest, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			length, _ = strconv.Atoi(string(rest))
		} else if len(line) == 0 {
			body, err := w.replies.Peek(length)
			_, _ = w.replies.Discard(length)
			return code, body, err
		}
	}
}

// expected is an answer that a flood may get.
type expected struct {
	code   int
	status string
}

var (
	completed = expected{200, "COMPLETED"}
	queuing   = expected{202, "QUEUING"}
	soldOut   = expected{409, "SOLD_OUT"}
	busy      = expected{429, "BUSY"}
)

// flood submits on each connection for as long as more says, and counts the
// answers. Any that is not allowed fails the test.
func flood(tb testing.TB, at instance, connections int, more func() bool, allowed ...expected) map[expected]int64 {
	counts, quoted := make([]atomic.Int64, len(allowed)), make([][]byte, len(allowed))
	for i, e := range allowed {
		quoted[i] = fmt.Appendf(nil, "%q", e.status)
	}
	var clients sync.WaitGroup
	for range connections {
		clients.Go(func() {
			conn := must(net.Dial("tcp", strings.TrimPrefix(at.url(), "http://")))
			defer conn.Close()
			w := wire{conn: conn, replies: bufio.NewReaderSize(conn, 512)}
			for more() {
				code, body, err := w.submit()
				kind := 0
				for kind < len(allowed) && (allowed[kind].code != code || !bytes.Contains(body, quoted[kind])) {
					kind++
				}
				if err != nil || kind == len(allowed) {
					tb.Errorf("HTTP %d %s %v", code, body, err)
					return
				}
				counts[kind].Add(1)
			}
		})
	}
	clients.Wait()
	byAnswer := map[expected]int64{}
	for i, e := range allowed {
		byAnswer[e] = counts[i].Load()
	}
	return byAnswer
}
