package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

// refusal is in every loginServer's answer, so that a test can wait for it to be shown.
const refusal = "teapot"

// protocol takes one client as far as its password, and refuses it. It also returns all else that it was told.
type protocol func(net.Conn) (password, rest string, err error)

// loginServer notes the passwords that it is sent, byte for byte, which no real server tells.
type loginServer struct {
	addr string

	mu        sync.Mutex
	passwords []string
	rest      string
}

func startLoginServer(t *testing.T, speak protocol) *loginServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	s := &loginServer{addr: listener.Addr().String()}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(conn, speak)
		}
	}()
	return s
}

// serve holds the lock while it answers, so that a client that has its answer finds its password noted.
func (s *loginServer) serve(conn net.Conn, speak protocol) {
	defer conn.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if password, rest, err := speak(conn); err == nil {
		s.passwords, s.rest = append(s.passwords, password), s.rest+rest
	}
}

func (s *loginServer) received() (passwords []string, rest string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.passwords, s.rest
}

func speakHTTP(conn net.Conn) (password, rest string, err error) {
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return "", "", err
	}
	if login := request.Header.Get("Proxy-Authorization"); login != "" {
		request.Header.Set("Authorization", login)
	}
	user, password, _ := request.BasicAuth()
	body, _ := io.ReadAll(request.Body)
	_, err = fmt.Fprintf(conn, "HTTP/1.1 418 %s\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", refusal)
	return password, fmt.Sprint(user, request.URL, string(body)), err
}

func speakPostgres(conn net.Conn) (password, rest string, err error) {
	backend := pgproto3.NewBackend(conn, conn)
	startup, err := backend.ReceiveStartupMessage()
	if _, wantsTLS := startup.(*pgproto3.SSLRequest); wantsTLS {
		_, err = conn.Write([]byte("N"))
		return "", "", errors.Join(err, errors.New("it will dial again"))
	}
	rest = fmt.Sprint(startup)
	backend.Send(&pgproto3.AuthenticationCleartextPassword{})
	if err := errors.Join(err, backend.Flush()); err != nil {
		return "", "", err
	}
	answer, err := backend.Receive()
	if err != nil {
		return "", "", err
	}
	backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "28P01", Message: refusal})
	return answer.(*pgproto3.PasswordMessage).Password, rest, backend.Flush()
}

// speakMySQL needs a client with allowCleartextPasswords.
func speakMySQL(conn net.Conn) (password, rest string, err error) {
	var answer []byte
	exchange := func(sequence byte, packet string) string {
		header := []byte{byte(len(packet)), 0, 0, sequence}
		if err == nil {
			_, err = conn.Write(append(header, packet...))
		}
		if err == nil {
			_, err = io.ReadFull(conn, header)
		}
		if err == nil {
			answer = make([]byte, int(header[0])|int(header[1])<<8)
			_, err = io.ReadFull(conn, answer)
		}
		return string(bytes.TrimSuffix(answer, []byte{0}))
	}
	const greeting = "\x0a8.4.0\x00" + "\x01\x00\x00\x00" + "12345678\x00" + "\x01\x82" + "\x2d\x02\x00\x08\x00\x15"
	rest = exchange(0, greeting+strings.Repeat("\x00", 10)+"123456789012\x00mysql_native_password\x00")
	password = exchange(2, "\xfemysql_clear_password\x00")
	if err != nil {
		return "", "", err
	}
	exchange(4, "\xff\x15\x04#28000"+refusal)
	return password, rest, nil
}

// speakRedis reads HELLO 3 AUTH user password.
func speakRedis(conn net.Conn) (password, rest string, err error) {
	reader := bufio.NewReader(conn)
	var count, length int
	_, err = fmt.Fscanf(reader, "*%d\r\n", &count)
	for i := 0; err == nil && i < count; i++ {
		_, err = fmt.Fscanf(reader, "$%d\r\n", &length)
		if err == nil {
			word := make([]byte, length+len("\r\n"))
			_, err = io.ReadFull(reader, word)
			rest, password = rest+password, string(word[:length])
		}
	}
	if err == nil {
		_, err = fmt.Fprintf(conn, "-WRONGPASS %s\r\n", refusal)
	}
	return password, rest, err
}
