LINTER := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
ALL_SERVERS := mysql,mysql57,mysql80,mysql9,mariadb,postgres,postgres14
DB ?= mysql
FUZZ_TIME ?= 30s

# One setting for every build lets them share what is compiled.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath

.PHONY: build dist demo test test-all test-scale fuzz lint lint-python lint-java bench

build:
	go build -o bin/plainrow ./cmd/plainrow

dist:
	go run ./packaging dist

demo: build
	@go run ./internal/testenv/demo bin/plainrow $(DB)

test:
	go test -count=1 -timeout 21m -v ./...

test-all:
	go test -count=1 -timeout 2h -v $$(go list ./... | grep -v '/test$$')
	go test -count=1 -timeout 2h -v -tags peers ./test -servers $(ALL_SERVERS)

test-scale:
	go test -count=1 -timeout 2h -v -tags scale -run Scale ./test

bench:
	go run ./bench -chart docs/performance.svg

fuzz:
	@set -e; grep -rEo --include='*_test.go' '^func Fuzz\w+' . | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) "$$(dirname $$file)"; \
	done

lint:
	go vet -tags scale,peers ./...
	go run $(LINTER) run

lint-python:
	test -x bin/ruff/bin/ruff || micromamba create -qy -p $(CURDIR)/bin/ruff -c conda-forge ruff
	bin/ruff/bin/ruff check --no-cache --select E,F,B,I,UP,ANN --ignore ANN401 --line-length 100 --target-version py313 test

lint-java:
	set -e; for project in test/*/pom.xml bench/*/pom.xml; do mvn -q -B -f $$project compile checkstyle:check; done
