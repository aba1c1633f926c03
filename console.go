package baton

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// DefaultConsoleLinkLife is how long a console link can be used, unless its maker says otherwise.
const DefaultConsoleLinkLife = 15 * time.Minute

// ConsoleConfig describes a console link.
type ConsoleConfig struct {
	// Screen names a further browser of the same admin, so that its link does not sign the first one out.
	Screen string
	// Expires defaults to DefaultConsoleLinkLife.
	Expires time.Duration
}

// ConsoleLink returns a URL that signs one browser in to the web console at the client's station, once. It needs an admin.
//
// The browser becomes the admin NAME/console, which is revoked when NAME is. A new link voids the last one,
// and when it is used it signs the last browser out. Making a link needs the hubs. If it is opened while the station
// is cut off from them, the browser can watch that site, and is signed in fully once they are back.
func (c *Client) ConsoleLink(ctx context.Context, config ConsoleConfig) (string, error) {
	once := identity.NewKey()
	voucher := &proto.Voucher{
		Name:     identity.ConsoleName(c.Name(), config.Screen),
		Role:     proto.Role_ROLE_ADMIN,
		TokenKey: identity.Public(once),
		Lifetime: int64(cmp.Or(config.Expires, DefaultConsoleLinkLife)),
	}
	if err := identity.CheckVoucher(voucher); err != nil {
		return "", err
	}
	reply, err := c.call(ctx, (&proto.ConsoleFrame{Body: new(proto.ConsoleFrame_PagesUrl)}).Frame())
	if err != nil {
		return "", err
	}
	_, dialled := c.Station()
	if err := c.order(ctx, &proto.Order{Body: &proto.Order_CreateConsoleToken{CreateConsoleToken: voucher}}); err != nil {
		return "", err
	}
	token, err := identity.FormatToken(&proto.Token{Role: voucher.Role, Pin: c.creds().Pin, Secret: once.Seed()})
	return secureOrigin(reply.GetConsole().GetPagesUrl(), dialled) + "/console/#" + token, err
}

// secureOrigin returns where a browser can make a key, which is only on HTTPS or on loopback.
// That is the URL that the station gives for its pages, if it will do, and otherwise the address that this client dialled.
func secureOrigin(pages, dialled string) string {
	local := func(address string) bool {
		host := (&url.URL{Host: address}).Hostname()
		return host == "localhost" || net.ParseIP(host).IsLoopback()
	}
	u, err := url.Parse(pages)
	switch {
	case err != nil || u.Scheme == "https" || local(u.Host):
		return pages
	case local(dialled):
		return "http://" + dialled
	default:
		return "https://" + dialled
	}
}
