package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
)

// The actions that only a component has. Each is repeated.
const (
	actionTypedCall action = "typed call"
	actionCommands  action = "commands" // instantiate, run and close it
	actionHandling  action = "handling" // call its http.Handler
	actionServing   action = "serving"  // ask a server that has that
)

// A compiledComponent is what the engines of componentKinds open.
type compiledComponent interface {
	compiled
	// greeter returns the fastest way to call greet of a new instance.
	greeter() (func(string) (string, error), error)
	handler() (http.Handler, error)
}

func timeComponent(c compiledComponent, a action, w *workload) (sample, error) {
	switch a {
	case actionTypedCall:
		return timeGreeting(c)
	case actionCommands:
		return repeatedly(func(n int32) error { return runCommands(c, w, n) })
	}
	handler, err := c.handler()
	if err != nil {
		return sample{}, err
	} else if a == actionHandling {
		return repeatedly(func(n int32) error { return handleRequests(handler, n) })
	}
	return timeServing(handler)
}

func timeGreeting(c compiledComponent) (sample, error) {
	greet, err := c.greeter()
	if err != nil {
		return sample{}, err
	}
	return repeatedly(func(n int32) error {
		for range n {
			if got, err := greet("Ada Lovelace"); err != nil || got != "Hello, Ada Lovelace" {
				return errors.Join(fmt.Errorf("the greeting is %q", got), err)
			}
		}
		return nil
	})
}

func runCommands(c compiled, w *workload, times int32) error {
	for range times {
		inst, err := c.instantiate(w)
		if err != nil {
			return err
		}
		if err := errors.Join(inst.start(), inst.close()); err != nil {
			return err
		}
	}
	return nil
}

const requestPath = "/a/path"

func checkReply(status int, body []byte) error {
	if status != http.StatusOK || string(body) != "hello "+requestPath {
		return fmt.Errorf("the reply is %d %q", status, body)
	}
	return nil
}

func handleRequests(handler http.Handler, times int32) error {
	request := httptest.NewRequest(http.MethodGet, requestPath, http.NoBody)
	for range times {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, request)
		if err := checkReply(w.Code, w.Body.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// requestBatch is the least that timeServing asks for at once.
var requestBatch int32 = 4000

// timeServing has its clients in the server's process, each with one request at a time.
func timeServing(handler http.Handler) (sample, error) {
	const connections = 16
	server := httptest.NewServer(handler)
	defer server.Close()
	var clients []*bufio.ReadWriter
	for range connections {
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			return sample{}, err
		}
		defer conn.Close()
		clients = append(clients, bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn)))
	}
	s, err := repeatedly(func(n int32) error {
		var left atomic.Int32
		var asking sync.WaitGroup
		left.Store(n * requestBatch)
		errs := make([]error, connections)
		for i, client := range clients {
			asking.Go(func() {
				for errs[i] == nil && left.Add(-1) >= 0 {
					errs[i] = ask(client)
				}
			})
		}
		asking.Wait()
		return errors.Join(errs...)
	})
	return sample{CPU: s.CPU / float64(requestBatch), Wall: s.Wall / float64(requestBatch)}, err
}

func ask(client *bufio.ReadWriter) error {
	_, err := client.WriteString("GET " + requestPath + " HTTP/1.1\r\nHost: localhost\r\n\r\n")
	if err := errors.Join(err, client.Flush()); err != nil {
		return err
	}
	response, err := http.ReadResponse(client.Reader, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return errors.Join(err, checkReply(response.StatusCode, body))
}
