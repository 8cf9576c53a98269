package deployments

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

const appPort = 8080

// send connects once, sends a request, and returns when the response has begun.
func (h host) send(port int, head string) (net.Conn, io.Reader) {
	h.t.Helper()
	conn, err := h.Dial(port)
	h.check(err)
	h.t.Cleanup(func() { _ = conn.Close() })
	h.check(conn.SetDeadline(time.Now().Add(2 * testbed.Patience)))
	_, err = io.WriteString(conn, head+"\r\n\r\n")
	h.check(err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // the connection is closed
	h.check(err)
	if response.StatusCode != http.StatusOK {
		h.t.Fatalf("%q got %s", head, response.Status)
	}
	return conn, response.Body
}

// request is one that a worker of testdata/app.py is in the middle of.
type request struct {
	host           host
	conn           net.Conn
	response       io.Reader
	master, worker int
}

const requestBody = "the body"

func (h host) beginRequest() request {
	h.t.Helper()
	r := request{host: h}
	r.conn, r.response = h.send(appPort, fmt.Sprint("POST / HTTP/1.0\r\nContent-Length: ", len(requestBody)))
	_, err := fmt.Fscanf(r.response, "master %d worker %d\n", &r.master, &r.worker)
	h.check(err)
	return r
}

// finish fails the test unless the worker is still there to answer.
func (r request) finish() request {
	r.host.t.Helper()
	_, _ = io.WriteString(r.conn, requestBody) // a failure shows in the answer
	if answer, err := io.ReadAll(r.response); string(answer) != requestBody {
		r.host.t.Fatalf("the request was cut off: %q, %v\n%s", answer, err, r.host.Journal())
	}
	return r
}
