// Writes to etcd through its own gRPC client, and prints the figures as `client load --json` does.
//
// Usage: etcd_load CLIENTS KEYS VALUE_BYTES SECONDS ENDPOINT...
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand"
	"os"
	"sort"
	"strconv"
	"sync"
	"time"

	"go.etcd.io/etcd/clientv3"
)

func number(position int) int {
	value, err := strconv.Atoi(os.Args[position])
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A connection to the leader alone is etcd's fastest setting, since nothing is forwarded.
func connectToLeader(ctx context.Context, endpoints []string) *clientv3.Client {
	for ctx.Err() == nil {
		for _, endpoint := range endpoints {
			client, err := clientv3.New(clientv3.Config{Endpoints: []string{endpoint}})
			if err != nil {
				log.Fatal(err)
			}
			status, err := client.Status(ctx, endpoint)
			if err == nil && status.Leader == status.Header.MemberId {
				return client
			}
			client.Close()
		}
		time.Sleep(100 * time.Millisecond)
	}
	log.Fatal("there is no leader")
	return nil
}

func main() {
	clients, keys, size, length := number(1), number(2), number(3), time.Duration(number(4))*time.Second
	ctx, cancel := context.WithTimeout(context.Background(), length+30*time.Second)
	defer cancel()
	client := connectToLeader(ctx, os.Args[5:])

	var all []time.Duration
	var lock sync.Mutex
	var group sync.WaitGroup
	started := time.Now()
	for seed := 0; seed < clients; seed++ {
		group.Add(1)
		go func(random *rand.Rand) {
			defer group.Done()
			var latencies []time.Duration
			value := make([]byte, size)
			for time.Since(started) < length {
				random.Read(value)
				key, called := fmt.Sprintf("k%d", random.Intn(keys)), time.Now()
				if _, err := client.Put(ctx, key, string(value)); err != nil {
					log.Fatal(err)
				}
				latencies = append(latencies, time.Since(called))
			}
			lock.Lock()
			defer lock.Unlock()
			all = append(all, latencies...)
		}(rand.New(rand.NewSource(int64(seed))))
	}
	group.Wait()
	rate := float64(len(all)) / time.Since(started).Seconds()
	sort.Slice(all, func(a, b int) bool { return all[a] < all[b] })
	millis := func(percent int) float64 { return all[len(all)*percent/100].Seconds() * 1000 }
	fmt.Printf(`{"operations_per_s": %f, "latency_ms": {"p50": %f, "p99": %f}}`, rate, millis(50), millis(99))
}
