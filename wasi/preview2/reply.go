package preview2

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pithwasm/pith/component"
)

// A reply is a response-outparam, and sends the response on another goroutine while the guest writes it.
type reply struct {
	w       http.ResponseWriter
	control *http.ResponseController
	detach  func() bool
	given   bool
	// inBody is set while a connection of HTTP/1 has more of the request.
	inBody atomic.Bool

	sending sync.WaitGroup
	// begun is set once the status has been written, and err unless all of the response has.
	begun bool
	err   error
}

// header returns that of a response that is about to begin. In full duplex, package http would reuse a connection
// whatever has become of the request's body. It may then panic, or take the rest of that for the next request.
func (re *reply) header() http.Header {
	if re.inBody.Load() {
		re.w.Header().Set("Connection", "close")
	}
	return re.w.Header()
}

// plainTime is how long a client has to take an error of the host's.
const plainTime = 10 * time.Second

func (re *reply) plain(status int) {
	re.header()
	_ = re.control.SetWriteDeadline(time.Now().Add(plainTime)) // That of the request may be past.
	http.Error(re.w, http.StatusText(status), status)
}

// A response is held back this long or up to this size. One that is whole by then gets a length, and one that fails a 500.
const holdTime, holdBytes = 10 * time.Millisecond, 32 << 10

func (c call) setResponse() error {
	re := component.As[*reply](c.arg(0))
	re.given = true
	outcome, payload := c.arg(1).Case()
	if outcome == fault {
		re.err = fmt.Errorf("the guest has answered with the error %s", payload.Value().(component.Variant).Case)
		return nil
	}
	response := component.As[*outgoingResponse](payload)
	re.sending.Go(func() {
		defer response.Close()
		re.err = re.send(response)
	})
	return nil
}

func (re *reply) send(r *outgoingResponse) error {
	var p []byte
	end := io.EOF
	if r.body != nil {
		timer := time.NewTimer(holdTime)
		p, end = r.body.take(holdBytes, timer.C)
		timer.Stop()
	}
	if end != nil && !errors.Is(end, io.EOF) {
		return end
	}
	header := re.header()
	addFields(header, "", r.headers.list)
	if header["Content-Type"] == nil {
		header["Content-Type"] = nil // so that none is guessed
	}
	if end != nil && header["Content-Length"] == nil && (r.body == nil || r.body.trailers == nil) && r.status != http.StatusNoContent {
		header.Set("Content-Length", strconv.Itoa(len(p)))
	}
	re.w.WriteHeader(r.status)
	for re.begun = true; end == nil || errors.Is(end, io.EOF); p, end = r.body.take(1, nil) {
		if end != nil {
			re.detach()
		}
		if _, err := re.w.Write(p); err != nil && !errors.Is(err, http.ErrBodyNotAllowed) {
			return err
		}
		if err := re.control.Flush(); err != nil && !errors.Is(err, http.ErrNotSupported) {
			return err
		}
		if end != nil && r.body != nil {
			addFields(header, http.TrailerPrefix, r.body.trailers)
		}
		if end != nil {
			return nil
		}
	}
	return end
}
