package hosts

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"runtime"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/testbed"
)

// leaveNetwork gives the calling goroutine, and all that it starts, a network
// with nothing but loopback. Its thread ends with it.
func leaveNetwork(b *testbed.Bed) {
	runtime.LockOSThread()
	b.Check(unix.Unshare(unix.CLONE_NEWNET))
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	b.Check(err)
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	b.Check(err)
	loopback.SetUint16(unix.IFF_UP)
	b.Check(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
}

// toolResult is what server.js says of itself.
type toolResult struct {
	name           string
	server, helper int
}

// startModel stands in for a model's API. It asks for tools with the given
// events. Once the host brings their results, it keeps the host waiting.
func startModel(t *testing.T, b *testbed.Bed, toolCalls []string) (url string, _ <-chan []toolResult) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.Check(err)
	brought := make(chan []toolResult, 1)
	identity := regexp.MustCompile(`server=(\d+) helper=(\d+) argument=I am (\w+) greeting=hello`)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body) // a request that is cut short holds no result
		var results []toolResult
		for _, found := range identity.FindAllStringSubmatch(string(request), -1) {
			server, _ := strconv.Atoi(found[1])
			helper, _ := strconv.Atoi(found[2])
			results = append(results, toolResult{found[3], server, helper})
		}
		if results == nil {
			w.Header().Set("Content-Type", "text/event-stream")
			for _, event := range toolCalls {
				fmt.Fprintf(w, "data: %s\n\n", event)
			}
			return
		}
		select {
		case brought <- results:
		default:
		}
		<-r.Context().Done()
	})}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	t.Cleanup(func() { _ = server.Close() })
	return "http://" + listener.Addr().String(), brought
}
