package ops_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/sqlite"
)

func ExampleOps_CreateToken() {
	ctx, cancel := context.WithCancel(context.Background())
	store, err := sqlite.OpenMemory(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	defer cancel()
	operator := ops.New(store)

	go operator.RunAuditRetention(ctx, 400*24*time.Hour, nil)

	ctx = ops.ContextWithActor(ctx, ops.Actor{Name: "provisioning"})
	secret, err := operator.CreateToken(ctx, ops.Token{Name: "prometheus", Role: ops.RoleMetrics})
	if err != nil {
		log.Fatal(err)
	}
	page, err := operator.ListAudit(ctx, ops.AuditFilter{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(secret[:len("hookwell_")])
	fmt.Println(page.Records[0].Actor, page.Records[0].Action, page.Records[0].Target)
	// Output:
	// hookwell_
	// provisioning create_token token=prometheus role=metrics
}
