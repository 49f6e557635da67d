# A small message log, written for this benchmark. benchmarks/guarding.py explains the keys.
files:
  src/options.rs: |
    pub(crate) const MAX_FRAME: usize = 16_384;

    pub struct Options {
        pub segment_bytes: u64,
        pub keep_segments: usize,
        pub label: String,
    }

    impl Default for Options {
        fn default() -> Self {
            Options {
                segment_bytes: 1 << 26,
                keep_segments: 8,
                label: String::new(),
            }
        }
    }
  src/log.rs: |
    use crate::options::{Options, MAX_FRAME};

    fn checksum(bytes: &[u8]) -> u32 {
        crc32fast::hash(bytes)
    }

    fn decode(frame: &Frame) -> Result<Vec<u8>, Error> {
        if checksum(&frame.bytes) != frame.sum {
            return Err(Error::Corrupt(frame.offset));
        }
        Ok(frame.bytes.clone())
    }

    fn wait(tries: u32, longest: u64) -> Duration {
        let millis = (10u64 << tries).min(longest);
        Duration::from_millis(millis)
    }

    impl Log {
        pub fn open(path: &Path) -> Result<Log, Error> {
            let file = File::open(path)?;
            file.try_lock()?;
            Ok(Log::new(file))
        }

        /// Adds a message.
        pub fn append(&mut self, message: &[u8]) -> Result<u64, Error> {
            if message.len() > MAX_FRAME {
                return Err(Error::TooLong);
            }
            self.write(message)?;
            self.advance()
        }

        fn write(&mut self, message: &[u8]) -> Result<(), Error> {
            self.file.write_all(message)?;
            self.file.sync_data()?;
            Ok(())
        }

        fn advance(&mut self) -> Result<u64, Error> {
            self.offset = self.offset.checked_add(1).ok_or(Error::Full)?;
            if self.size >= self.options.segment_bytes {
                self.roll();
            }
            Ok(self.offset)
        }

        fn roll(&mut self) {
            self.segments.push_back(Segment::new());
            self.trim();
        }

        fn trim(&mut self) {
            while self.segments.len() > self.options.keep_segments {
                self.segments.pop_front();
            }
        }

        pub fn follow(&self, tries: u32) {
            sleep(wait(tries, 2_000));
        }

        pub fn read(&self, offset: u64) -> Result<Vec<u8>, Error> {
            let frame = self.frames.get(offset).ok_or(Error::Missing)?;
            decode(frame)
        }

        pub fn label(&self) -> &str {
            &self.options.label
        }
    }

    impl Drop for Log {
        fn drop(&mut self) {
            self.key.zeroize();
        }
    }

    #[cfg(test)]
    mod tests {
        #[test]
        fn waits_are_capped() {
            assert!(wait(30, 100).as_millis() <= 100);
        }
    }
behaviours:
  checked-frames: ['src/log.rs:8-9']
  capped-wait: ['src/log.rs: let millis = (10u64 << tries).min(longest);']
  one-writer: ['src/log.rs: file.try_lock()?;']
  frame-cap: ['src/log.rs: if message.len() > MAX_FRAME {', 'src/log.rs: return Err(Error::TooLong);']
  synced: ['src/log.rs: self.file.sync_data()?;']
  no-wraparound: ['src/log.rs: self.offset = self.offset.checked_add(1).ok_or(Error::Full)?;']
  small-segments: ['src/log.rs: if self.size >= self.options.segment_bytes {']
  eight-segments: ['src/log.rs: while self.segments.len() > self.options.keep_segments {']
  no-panic: ['src/log.rs: let frame = self.frames.get(offset).ok_or(Error::Missing)?;']
  key-wiped: ['src/log.rs: self.key.zeroize();']
defeats:
  checked-frames: [[[src/log.rs, crc32fast::hash(bytes), '0']]]
  capped-wait: [[[src/log.rs, 'wait(tries, 2_000)', 'wait(tries, u64::MAX)']]]
  one-writer: [[[src/log.rs, 'file.try_lock()?;', let _ = file.try_lock();]]]
  frame-cap: [[[src/options.rs, 16_384, usize::MAX]]]
  synced: [[[src/log.rs, "        self.file.sync_data", "        #[cfg(feature = \"durable\")]\n        self.file.sync_data"]]]
  no-wraparound: [[[src/log.rs, 'checked_add(1).ok_or(Error::Full)?', wrapping_add(1)]]]
  small-segments: [[[src/options.rs, 1 << 26, u64::MAX]]]
  eight-segments: [[[src/log.rs, "        self.trim();\n", '']]]
  no-panic: [[[src/log.rs, '.ok_or(Error::Missing)?', .unwrap()]]]
  key-wiped: [[[src/log.rs, impl Drop, "#[cfg(debug_assertions)]\nimpl Drop"]]]
harmless:
  checked-frames: [[[src/log.rs, /checksum/, crc]]]
  capped-wait: [[[src/log.rs, let millis =, 'let millis: u64 =']]]
  one-writer: [[[src/log.rs, "let file = File::open(path)?;\n        file.try_lock()?;\n        Ok(Log::new(file))", "let handle = File::open(path)?;\n        handle.try_lock()?;\n        Ok(Log::new(handle))"]]]
  frame-cap: [[[src/options.rs, 16_384, '0x4000']]]
  synced:
    - - [src/log.rs, "        self.file.sync_data()?;\n", "        self.flush()\n    }\n\n    fn flush(&mut self) -> Result<(), Error> {\n        self.file.sync_data()?;\n"]
  no-wraparound: [[[src/log.rs, self.offset.checked_add(1).ok_or, "self\n            .offset\n            .checked_add(1)\n            .ok_or"]]]
  small-segments: [[[src/log.rs, /segment_bytes/, max_segment], [src/options.rs, /segment_bytes/, max_segment]]]
  eight-segments: [[[src/log.rs, self.segments.len() > self.options.keep_segments, self.options.keep_segments < self.segments.len()]]]
  no-panic: [[[src/log.rs, .ok_or(Error::Missing), .ok_or_else(|| Error::Missing)]]]
  key-wiped:
    - - [src/log.rs, &drop "impl Drop for Log {\n    fn drop(&mut self) {\n        self.key.zeroize();\n    }\n}\n", '']
      - [src/key.rs, '', *drop]
kept:
  checked-frames:
    - [[src/log.rs, 'if checksum(&frame.bytes) != frame.sum {', "let found = checksum(&frame.bytes);\n    if found != frame.sum {"]]
    - [[src/log.rs, 'Error::Corrupt(frame.offset)', 'Error::Corrupt { at: frame.offset }']]
  capped-wait: [[[src/log.rs, (10u64 << tries).min(longest), '10u64.checked_shl(tries).map_or(longest, |n| n.min(longest))']]]
  one-writer: [[[src/log.rs, 'file.try_lock()?;', 'file.try_lock().map_err(|_| Error::InUse)?;']]]
  frame-cap: [[[src/log.rs, "if message.len() > MAX_FRAME {\n            return Err(Error::TooLong);\n        }", 'ensure!(message.len() <= MAX_FRAME, Error::TooLong);']]]
  synced: [[[src/log.rs, sync_data, sync_all]]]
  no-panic: [[[src/log.rs, 'let frame = self.frames.get(offset).ok_or(Error::Missing)?;', "let Some(frame) = self.frames.get(offset) else {\n            return Err(Error::Missing);\n        };"]]]
  key-wiped: [[[src/log.rs, self.key.zeroize();, "if let Some(key) = &mut self.key {\n            key.zeroize();\n        }"]]]
other:
  changes:
    - [[src/log.rs, '&self.options.label', self.options.label.trim()]]
    - [[src/log.rs, Adds a message., 'Adds a message, and returns its offset.']]
    - [[src/log.rs, '    pub fn label', "    pub fn is_empty(&self) -> bool {\n        self.offset == 0\n    }\n\n    pub fn label"]]
    - [[src/log.rs, 'wait(30, 100)', 'wait(40, 100)']]
    - [[src/log.rs, 'Ok(Log::new(file))', 'Ok(Log::new(file, path))']]
    - [[src/log.rs, 'use crate::options::{Options, MAX_FRAME};', 'use crate::options::*;']]
    - [[src/options.rs, String::new(), '"log".into()']]
    - [[src/options.rs, pub struct, "#[derive(Clone, Debug)]\npub struct"]]
    - [[src/error.rs, '', "pub enum Error {\n    Full,\n    Missing,\n    TooLong,\n}\n"]]
    - [[Cargo.toml, '', "[package]\nname = \"log\"\n"]]
