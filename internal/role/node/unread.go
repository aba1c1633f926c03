package node

import (
	"io"
	"net/http"
	"time"
)

// unreadPatience is how long a caller may go on sending a body that nobody wants.
const unreadPatience = 30 * time.Second

// discardUnread throws away what a handler has left of a request's body, as after a refusal.
//
// Closing a connection on unread bytes resets it. A caller that sends all before it reads would then see its write
// fail, and never the answer.
func discardUnread(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength == 0 {
		return
	}
	control := http.NewResponseController(w)
	// An answer that states its length is whole already, and lets a caller that reads while it sends stop early.
	if w.Header().Get("Content-Length") != "" && control.Flush() != nil {
		return
	}
	if control.SetReadDeadline(time.Now().Add(unreadPatience)) == nil {
		_, _ = io.Copy(io.Discard, r.Body) // if the body does not end in time, the server closes the connection
	}
}
