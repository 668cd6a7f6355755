package rehearse

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
	"github.com/poolwatch/poolwatch/poolwatch/rediswatch"
	"github.com/poolwatch/poolwatch/seckill"
)

const (
	shopPoolSize = 200
	shopMinIdle  = 20
	// shopIdleTime lets the pool shrink between two sales, as it does overnight.
	shopIdleTime = 10 * time.Second
	// backOfficeEvery is how often the back office asks for a figure, on the sale's pool.
	backOfficeEvery = 20 * time.Millisecond
	backOfficeRoute = "back office"
)

// ShopPool is how a dashboard knows the pool that the sale shares with the rest of the shop.
var ShopPool = frame.PoolKey{Service: "shop", Pool: "orders"}

// Shop is a service with a flash sale, its everyday routes and a back office, on private servers.
type Shop struct {
	// URL is where buyers go.
	URL string
	// Sources are what a dashboard must read to follow the shop.
	Sources Sources

	env     environment
	watcher *poolwatch.Watcher
	pool    *pgxpool.Pool
	redis   *redis.Client

	// sale is the one that answers buyers, until the next replaces it.
	sale     atomic.Pointer[seckill.Sale]
	endSale  func()
	products []string
	sales    int

	mu         sync.Mutex
	backOffice frame.Histogram
}

// OpenShop starts the servers, the everyday callers and the back office. Close stops them.
func OpenShop(ctx context.Context) (*Shop, error) {
	s := &Shop{endSale: func() {}}
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Shop) open(ctx context.Context) error {
	token := rand.Text()
	s.watcher = poolwatch.New(poolwatch.Options{Service: ShopPool.Service, Instance: "shop-1", ControlToken: token})
	s.env.atEnd(s.watcher.Close)
	dsn, err := s.startPostgres(ctx)
	if err != nil {
		return err
	}
	if err := s.startRedis(ctx); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/poolwatch/", s.watcher.Handler())
	mux.HandleFunc("/seckill/", s.serveBuyer)
	s.URL, err = s.env.serve(mux)
	if err != nil {
		return err
	}
	s.Sources = Sources{Pool: ShopPool, Targets: []string{s.URL + "/poolwatch/feed"}, Database: dsn, ControlToken: token}
	s.env.background(s.runBackOffice)
	for _, route := range shopRoutes {
		s.env.background(func(ctx context.Context) { route.visit(ctx, s.store()) })
	}
	return nil
}

func (s *Shop) startPostgres(ctx context.Context) (dsn string, err error) {
	server, err := local.StartPostgres(ctx, local.PostgresOptions{
		MaxConnections: shopPoolSize + 50, Fsync: true,
		// A demo sells for as long as it is left running.
		Settings: map[string]string{"max_wal_size": "64MB", "min_wal_size": "32MB"},
	})
	if err != nil {
		return "", err
	}
	s.env.atEnd(func() { _ = server.Close() })
	config, err := pgxpool.ParseConfig(server.DSN())
	if err != nil {
		return "", err
	}
	config.MaxConns, config.MinConns = shopPoolSize, shopMinIdle
	config.MaxConnIdleTime = shopIdleTime
	config.HealthCheckPeriod = time.Second
	s.pool, err = pgxwatch.NewPool(ctx, s.watcher, ShopPool.Pool, config)
	if err != nil {
		return "", err
	}
	s.env.atEnd(s.pool.Close)
	return server.DSN(), execAsSuperuser(ctx, server, stockTable+";"+shopTables)
}

func (s *Shop) store() shopStore { return shopStore{s.pool} }

func (s *Shop) startRedis(ctx context.Context) error {
	server, err := local.StartRedis(ctx, local.RedisOptions{
		// Redis would let its log reach 64 MiB before it first compacts it.
		Settings: map[string]string{"auto-aof-rewrite-min-size": "2mb"},
	})
	if err != nil {
		return err
	}
	s.env.atEnd(func() { _ = server.Close() })
	s.redis = redis.NewClient(&redis.Options{Addr: server.Addr()})
	s.env.atEnd(func() { _ = s.redis.Close() })
	return rediswatch.Watch(s.watcher, "stock", s.redis)
}

// Close ends the sale, and stops everything that OpenShop started.
func (s *Shop) Close() {
	s.endSale()
	s.env.close()
}

func (s *Shop) serveBuyer(w http.ResponseWriter, r *http.Request) {
	if sale := s.sale.Load(); sale != nil {
		sale.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Retry-After", "1")
	http.Error(w, "The next sale is about to begin.", http.StatusServiceUnavailable)
}

func (s *Shop) runBackOffice(ctx context.Context) {
	ctx = poolwatch.WithRoute(ctx, backOfficeRoute)
	var underWay sync.WaitGroup
	defer underWay.Wait()
	for planned := time.Now(); pause.For(ctx, time.Until(planned)); planned = planned.Add(backOfficeEvery) {
		underWay.Go(func() {
			s.lookUpStock(ctx)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.backOffice.Add(time.Since(planned))
		})
	}
}

func (s *Shop) lookUpStock(ctx context.Context) {
	// Only the time that it takes matters, whether it succeeds or not.
	_ = s.store().read(ctx, "SELECT units FROM stock WHERE product = 7")
}

func (s *Shop) cutBackOffice() frame.Sketch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.backOffice.Cut()
}

// replaceSale restarts the sale with other settings, and clears away the last one's products.
func (s *Shop) replaceSale(ctx context.Context, config seckill.Config) (*seckill.Sale, error) {
	last := s.sale.Swap(nil)
	if last != nil {
		s.endSale()
		for _, product := range s.products {
			// One that still has a queue stays, and the next sale's writers empty it.
			_ = errors.Join(last.Close(ctx, product), last.Drop(ctx, product))
		}
		s.products = nil
	}
	config.Pool, config.PoolName = s.pool, ShopPool.Pool
	config.Watcher = s.watcher
	config.Log = slog.New(slog.DiscardHandler)
	sale, err := seckill.New(ctx, config)
	if err != nil {
		return nil, err
	}
	// Run fails only if it is called twice.
	s.endSale = inBackground(context.WithoutCancel(ctx), func(ctx context.Context) { _ = sale.Run(ctx) })
	s.sale.Store(sale)
	return sale, nil
}
