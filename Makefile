LINTER := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
ALL_SERVERS := mysql,mysql57,mysql80,mysql9,mariadb,postgres,postgres14
# This has the engine of ClickHouse 25.8.
OLDEST_CHDB := chdb==3.7.2
DB ?= mysql
TO ?=
FUZZ_TIME ?= 30s
BENCH ?= .
BENCH_TIME ?= 1s

# One setting for every build lets them share what is compiled.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath

.PHONY: build dist demo test-short test test-race test-race-faults test-all test-scale bench bench-go fuzz lint lint-python lint-java

build:
	go build -o bin/plainrow ./cmd/plainrow

dist:
	go run ./packaging dist

demo: build
	@go run ./internal/testenv/demo bin/plainrow $(DB) $(TO)

# This needs Go alone: a test skips if it would need a server, Java or a program to be installed.
test-short:
	go test -count=1 -short ./...

# The longest package starts first, so that the others fill the time in which it waits.
test:
	go test -count=1 -timeout 40m -v ./test ./...

# The race detector needs cgo. The tests in ./test build plainrow with it too.
# Code that is compiled for it allocates more, so the tests that count allocations are left to the other targets.
test-race test-race-faults: export CGO_ENABLED := 1
test-race test-race-faults: export GORACE := atexit_sleep_ms=0
test-race: test-race-faults
	go test -count=1 -race -vet=off -short -skip Allocat ./...

test-race-faults:
	go test -count=1 -race -vet=off -v -run '^TestFaults$$' ./test -servers $(DB)

test-all:
	$(MAKE) test-race
	go test -count=1 -timeout 2h -v -tags peers $$(go list ./... | grep -v '/test$$')
	go test -count=1 -timeout 2h -v -tags peers ./test -servers $(ALL_SERVERS) -rounds 40 -faults 24 -lake-commits 1000
	PLAINROW_TEST_CHDB=$(OLDEST_CHDB) go test -count=1 -v ./internal/sink/table/clickhouse
	PLAINROW_TEST_CHDB=$(OLDEST_CHDB) go test -count=1 -v ./test -servers mysql,postgres -run 'ClickHouse(Values|Scenarios|Through|Purges)'

test-scale:
	go test -count=1 -timeout 2h -v -tags scale -run Scale ./test

bench:
	go run ./bench -chart docs/performance.svg

# Only the packages that have a benchmark are built, and one runs at a time.
bench-go:
	go test -p 1 -run '^$$' -bench '$(BENCH)' -benchtime $(BENCH_TIME) -benchmem \
		$$(grep -rl --include='*_test.go' '^func Benchmark' . | sed 's|/[^/]*$$||' | sort -u)

fuzz:
	@set -e; grep -rEo --include='*_test.go' '^func Fuzz\w+' . | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) "$$(dirname $$file)"; \
	done

lint:
	go vet -tags scale,peers ./...
	go run $(LINTER) run

lint-python:
	test -x bin/ruff/bin/ruff || micromamba create -qy -p $(CURDIR)/bin/ruff -c conda-forge ruff
	bin/ruff/bin/ruff check --no-cache --select E,F,B,I,UP,ANN --ignore ANN401 --line-length 100 --target-version py313 test bench internal/testenv

lint-java:
	set -e; for project in test/*/pom.xml bench/*/pom.xml; do mvn -q -B -f $$project compile checkstyle:check; done
