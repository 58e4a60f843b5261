// Command library lists and calls tools from Go. Run it in the repository's root:
//
//	go run ./examples/library
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/toolpost/toolpost"
)

// Leave Options.Config out to use the servers that `toolpost list` shows.
const config = `{"mcpServers": {"greeter": {"command": "go", "args": ["run", "./examples/greeter"]}}}`

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	client, err := toolpost.Open(toolpost.Options{Config: []byte(config)})
	if err != nil {
		return err
	}
	defer client.Close()

	result, err := client.Call(ctx, "greeter.greet", map[string]string{"name": "world"})
	if err != nil {
		return err
	}
	fmt.Println(result.Text())

	tools, err := client.Tools(ctx)
	for _, tool := range tools {
		fmt.Printf("%s: %s\n", tool.VisibleName, tool.Description)
	}
	return err
}
