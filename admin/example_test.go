package admin_test

import (
	"context"
	"log"
	"net/http"

	"github.com/go-hookwell/hookwell/admin"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/sqlite"
)

// requireStaff stands for the application's own login. This one lets nobody in.
func requireStaff(http.Handler) http.Handler { return http.NotFoundHandler() }

func Example() {
	store, err := sqlite.Open(context.Background(), "hooks.db")
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	mux := http.NewServeMux()

	dashboard, err := admin.New(admin.Config{Ops: ops.New(store), BehindLogin: true})
	if err != nil {
		log.Fatal(err)
	}
	mux.Handle("/staff/hooks/", requireStaff(http.StripPrefix("/staff/hooks", dashboard)))
}

type staffUser struct {
	Email    string
	IsOnCall bool
}

// getStaffUser stands for a lookup in the application's own session.
func getStaffUser(*http.Request) staffUser { return staffUser{} }

func Example_roles() {
	ctx := context.Background()
	store, err := sqlite.Open(ctx, "hooks.db")
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	operator := ops.New(store)

	dashboard, err := admin.New(admin.Config{Ops: operator, BehindLogin: true, Identify: func(r *http.Request) ops.Actor {
		user := getStaffUser(r)
		if user.IsOnCall {
			return ops.Actor{Name: user.Email, Role: ops.RoleOperator}
		}
		return ops.Actor{Name: user.Email, Role: ops.RoleViewer}
	}})
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("/staff/hooks/", requireStaff(http.StripPrefix("/staff/hooks", dashboard)))
}
