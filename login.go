package baton

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/rules/identity"
)

// Enrolment is the outcome of [Login].
type Enrolment struct {
	Name, Role string
	// Creds is the file that holds the new key.
	Creds string
	// Moved, if not empty, is where another identity's file that was at that path is now.
	Moved string
}

var errLinkForBrowser = fault.Invalid.Errorf("that is not a token but a link, or the end of one; open it in a browser, " +
	"or ask an admin for a token from `baton token create`")

// Login makes a key, enrols it with a token, and saves it with the stations' addresses.
// The file is config.Creds, or else BATON_CREDS, or else this user's login. It enrols at config.Stations, or else
// BATON_STATION, or else the token's addresses. Those that it was given are saved first, and the token's after them.
func Login(ctx context.Context, token string, config Config) (Enrolment, error) {
	return LoginAs(ctx, token, "", config)
}

// LoginAs is [Login] for a fleet token, under a name that fits the token's pattern.
// It fails with [ErrExists] if an identity has that name, even a revoked one.
func LoginAs(ctx context.Context, token, name string, config Config) (Enrolment, error) {
	if strings.Contains(token, "://") {
		return Enrolment{}, errLinkForBrowser
	}
	t, err := identity.ParseToken(token)
	if err != nil {
		return Enrolment{}, err
	}
	if t.Name == "" { // the end of a console link, whose browser learns its name from the hubs
		return Enrolment{}, errLinkForBrowser
	}
	t, err = identity.Named(t, name)
	if err != nil {
		return Enrolment{}, err
	}
	e := Enrolment{Name: t.Name, Role: identity.RoleName(t.Role), Creds: cmp.Or(config.Creds, os.Getenv("BATON_CREDS"))}
	if identity.IsNode(t.Role) {
		return Enrolment{}, fault.Denied.Errorf("that token is for a %s; give it to `baton %s --token`", e.Role, e.Role)
	}
	if e.Creds == "" {
		e.Creds, err = credentials.LoginPath()
		if err != nil {
			return Enrolment{}, err
		}
	}
	addresses, err := stations(config.Stations, t.Addresses)
	if err != nil {
		return Enrolment{}, err
	}
	_, e.Moved, err = login.Enrol(ctx, t, addresses, e.Creds)
	if err != nil {
		return Enrolment{}, err
	}
	return e, nil
}
