package wire

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"unicode"

	"github.com/baton/baton/internal/base/fault"
)

// DefaultPort is the port of an address that names none.
const DefaultPort = "7400"

// ParseAddress returns text as HOST:PORT.
func ParseAddress(text string) (string, error) {
	text = strings.TrimSpace(text)
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.Trim(text, "[]")
		port = DefaultPort
	}
	_, err = strconv.ParseUint(port, 10, 16)
	if err != nil || text == "" || !plausibleHost(host) {
		return "", fault.Invalid.Errorf("%q is not an address; write HOST:PORT, as in 127.0.0.1:%s", text, DefaultPort)
	}
	return net.JoinHostPort(host, port), nil
}

// plausibleHost refuses what is surely a mistake, such as a URL or two words. Whether a name exists is for DNS to say.
func plausibleHost(host string) bool {
	if strings.ContainsAny(host, "[]") {
		return false
	}
	if strings.ContainsFunc(host, unicode.IsSpace) || strings.ContainsFunc(host, unicode.IsControl) {
		return false
	}
	if strings.ContainsAny(host, ":/@?#") { // only an IPv6 address may, with its zone
		ip, _, _ := strings.Cut(host, "%")
		return net.ParseIP(ip) != nil
	}
	return true
}

// ParseAddresses parses lists of addresses, each separated by commas.
func ParseAddresses(lists ...string) ([]string, error) {
	var addresses []string
	for text := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if strings.TrimSpace(text) == "" {
			continue
		}
		address, err := ParseAddress(text)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// First tries each address in turn until one works.
// If none does, it returns the first refusal, or else says why each was out of reach. Kind is as in "station".
func First(ctx context.Context, kind string, addresses []string, try func(address string) error) error {
	var (
		refusal error
		reasons []string
	)
	for _, address := range addresses {
		err := try(address)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return fault.Unavailable.Errorf("no %s answered in time: %w", kind, context.Cause(ctx))
		case errors.Is(err, fault.Unavailable):
			reasons = append(reasons, err.Error())
		case refusal == nil:
			refusal = err
		}
	}
	if refusal != nil {
		return refusal
	}
	if len(addresses) == 0 {
		return fault.Usage.Errorf("no address of a %s is known; give one", kind)
	}
	return fault.Unavailable.Errorf("no %s is available (%s); check the address, and that it is running", kind, strings.Join(reasons, "; "))
}
