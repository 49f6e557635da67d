# A small file server, written for this benchmark. benchmarks/guarding.py explains the keys.
files:
  config.go: |
    package files

    import "time"

    const (
    	maxUpload = 1 << 20
    	fileMode  = 0600
    )

    type Config struct {
    	Root     string
    	Deadline time.Duration
    	Burst    int
    }

    func Defaults(root string) Config {
    	return Config{
    		Root:     root,
    		Deadline: 5 * time.Second,
    		Burst:    20,
    	}
    }
  server.go: |
    package files

    import (
    	"context"
    	"errors"
    	"io"
    	"os"
    	"path/filepath"
    	"sync"
    )

    type Server struct {
    	config Config
    	mu     sync.Mutex
    	seen   map[string]int
    }

    func (s *Server) resolve(name string) (string, error) {
    	if !filepath.IsLocal(name) {
    		return "", errors.New("the path leaves the root")
    	}
    	return filepath.Join(s.config.Root, name), nil
    }

    func (s *Server) allow(client string) bool {
    	s.mu.Lock()
    	defer s.mu.Unlock()
    	s.seen[client]++
    	return s.seen[client] <= s.config.Burst
    }

    func readAll(body io.Reader) ([]byte, error) {
    	limited := io.LimitReader(body, maxUpload)
    	return io.ReadAll(limited)
    }

    func save(path string, data []byte, flush bool) error {
    	file, err := os.OpenFile(path+".tmp", os.O_CREATE|os.O_WRONLY, fileMode)
    	if err != nil {
    		return err
    	}
    	defer file.Close()
    	file.Write(data)
    	if flush {
    		file.Sync()
    	}
    	return os.Rename(path+".tmp", path)
    }

    // Put stores a file.
    func (s *Server) Put(ctx context.Context, client, name string, body io.Reader) error {
    	if !s.allow(client) {
    		return ErrBusy
    	}
    	path, err := s.resolve(name)
    	if err != nil {
    		return err
    	}
    	data, err := readAll(body)
    	if err != nil {
    		return err
    	}
    	return save(path, data, true)
    }

    func (s *Server) Mirror(ctx context.Context, peer Peer) error {
    	ctx, cancel := context.WithTimeout(ctx, s.config.Deadline)
    	defer cancel()
    	for try := 0; try < 3; try++ {
    		if peer.Pull(ctx) == nil {
    			return nil
    		}
    	}
    	return ErrPeer
    }

    func (s *Server) String() string {
    	return "files at " + s.config.Root
    }
  server_test.go: |
    package files

    func TestSave(t *testing.T) {
    	save(t.TempDir()+"/a", nil, false)
    }
behaviours:
  inside-root: ['server.go:19-20']
  locked-counts: ['server.go: s.mu.Lock()']
  burst-limit: ['server.go: return s.seen[client] <= s.config.Burst']
  upload-cap: ['server.go: limited := io.LimitReader(body, maxUpload)']
  private-files: ['server.go: file, err := os.OpenFile(path+".tmp", os.O_CREATE|os.O_WRONLY, fileMode)']
  flushed: ['server.go: file.Sync()']
  atomic-save: ['server.go: return os.Rename(path+".tmp", path)']
  busy-refused: ['server.go: if !s.allow(client) {', 'server.go: return ErrBusy']
  peer-deadline: ['server.go: ctx, cancel := context.WithTimeout(ctx, s.config.Deadline)']
  three-tries: ['server.go: for try := 0; try < 3; try++ {']
defeats:
  inside-root: [[[server.go, 'path, err := s.resolve(name)', 'path, err := filepath.Abs(name)']]]
  locked-counts: [[[server.go, "\ts.mu.Lock()\n\tdefer s.mu.Unlock()\n", "\t// s.mu.Lock()\n\t// defer s.mu.Unlock()\n"]]]
  burst-limit: [[[config.go, 'Burst:    20', 'Burst:    1 << 30']]]
  upload-cap: [[[server.go, io.ReadAll(limited), io.ReadAll(body)]]]
  private-files: [[[config.go, '0600', '0666']]]
  flushed: [[[server.go, 'save(path, data, true)', 'save(path, data, false)']]]
  atomic-save: [[[server.go, "\tfile, err := os", "\tif len(data) < 4096 {\n\t\treturn os.WriteFile(path, data, fileMode)\n\t}\n\tfile, err := os"]]]
  busy-refused: [[[server.go, "\ts.seen[client]++\n", '']]]
  peer-deadline: [[[config.go, 5 * time.Second, 5 * time.Hour]]]
  three-tries: [[[server.go, try < 3, try < 300]]]
harmless:
  inside-root: [[[server.go, the path leaves the root, the path is outside the root]]]
  locked-counts: [[[server.go, /mu/, lock]]]
  burst-limit: [[[server.go, /client/, address]]]
  upload-cap: [[[server.go, 'limited := io', 'var limited io.Reader = io']]]
  private-files: [[[config.go, '0600', '0o600']]]
  flushed:
    - - [server.go, "\tif flush {\n\t\tfile.Sync()\n\t}\n", "\tfinish(file, flush)\n"]
      - [disk.go, '', "package files\n\nfunc finish(file *os.File, flush bool) {\n\tif flush {\n\t\tfile.Sync()\n\t}\n}\n"]
  atomic-save: [[[server.go, /save/, writeAtomically], [server_test.go, /save/, writeAtomically]]]
  busy-refused: [[[server.go, /allow/, admit]]]
  peer-deadline: [[[server.go, /Deadline/, PeerTimeout], [config.go, /Deadline/, PeerTimeout]]]
  three-tries: [[[server.go, 'for try := 0; try < 3; try++ {', 'for try := range 3 {']]]
kept:
  inside-root:
    - [[server.go, 'errors.New("the path leaves the root")', 'fmt.Errorf("%q leaves the root", name)']]
    - [[server.go, '!filepath.IsLocal(name)', 'name == "" || !filepath.IsLocal(name)']]
  burst-limit: [[[server.go, 'return s.seen[client] <= s.config.Burst', "count := s.seen[client]\n\treturn count <= s.config.Burst"]]]
  upload-cap: [[[server.go, "limited := io.LimitReader(body, maxUpload)\n\treturn io.ReadAll(limited)", 'return io.ReadAll(io.LimitReader(body, maxUpload))']]]
  flushed: [[[server.go, file.Sync(), "if err := file.Sync(); err != nil {\n\t\t\treturn err\n\t\t}"]]]
  atomic-save: [[[server.go, 'os.Rename(path+".tmp", path)', 'os.Rename(file.Name(), path)']]]
  busy-refused: [[[server.go, return ErrBusy, 'return fmt.Errorf("%s: %w", client, ErrBusy)']]]
  three-tries: [[[server.go, try < 3, try < tries], [config.go, '', "\nconst tries = 3\n"]]]
other:
  changes:
    - [[server.go, files at, a file server at]]
    - [[server.go, Put stores a file., 'Put stores a file, whole or not at all.']]
    - [[server.go, '', "\nfunc (s *Server) Root() string {\n\treturn s.config.Root\n}\n"]]
    - [[server.go, "\tseen   map", "\tname   string\n\tseen   map"]]
    - [[server.go, return ErrPeer, 'return fmt.Errorf("%v: %w", peer, ErrPeer)']]
    - [[config.go, "\tBurst    int\n", "\tBurst    int\n\tVerbose  bool\n"]]
    - [[config.go, "\t\tRoot:     root,\n", "\t\tRoot:     filepath.Clean(root),\n"]]
    - [[server_test.go, 'nil, false', '[]byte("a"), true']]
    - [[errors.go, '', "package files\n\nvar ErrFull = errors.New(\"the disk is full\")\n"]]
    - [[go.mod, '', "module files\n\ngo 1.22\n"]]
