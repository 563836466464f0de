#include "fabric/key_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <filesystem>

#include "fabric/error.hpp"
#include "util/file_descriptor.hpp"

namespace uet::fabric {
namespace {

constexpr std::size_t kLargestKeyFile = 4 * kKiB;

/// Throws the reason.
tss::Keys read_key_file(const std::filesystem::path& path) {
  // Opening a FIFO would wait for a writer.
  const FileDescriptor file{
      check_errno(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), "it cannot be opened")};
  struct stat status{};
  check_errno(fstat(file.get(), &status), "it cannot be examined");
  if (!S_ISREG(status.st_mode)) throw std::invalid_argument{"it is not a regular file"};
  if (status.st_mode & (S_IROTH | S_IWOTH | S_IWGRP)) {
    throw std::invalid_argument{"everyone can read it, or others can change it; make a new one with uet-keygen"};
  }
  tss::Secret<kLargestKeyFile + 1> text;
  const std::size_t size =
      check_errno(static_cast<int>(::read(file.get(), text.bytes.data(), text.bytes.size())), "it cannot be read");
  if (size > kLargestKeyFile) throw std::invalid_argument{"it is too long for a key file"};
  return tss::parse_keys({reinterpret_cast<const char*>(text.bytes.data()), size});
}

/// The kernel zeroes it in a child however that is made, whereas only fork() runs pthread_atfork's handlers.
std::atomic<std::uint64_t>& word_wiped_by_fork() {
  using Word = std::atomic<std::uint64_t>;
  static Word* const word = [] {
    void* page = mmap(nullptr, sizeof(Word), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) throw std::bad_alloc{};
    check_errno(madvise(page, sizeof(Word), MADV_WIPEONFORK), "encryption needs MADV_WIPEONFORK");
    return new (page) Word{0};
  }();
  return *word;
}

class KeyFile final : public tss::KeySource {
 public:
  explicit KeyFile(const std::string& path) : path_{std::filesystem::absolute(path)} {}

  /// A running job keeps its keys if the file goes bad.
  const tss::Keys& keys() override {
    try {
      tss::Keys latest = read_key_file(path_);
      if (latest != keys_) log(FI_LOG_INFO, FI_LOG_CORE, "FI_UET_KEY_FILE has changed, and is followed");
      keys_ = std::move(latest);
      warned_ = false;
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next review tries again.
    } catch (const std::exception& error) {
      if (!std::exchange(warned_, true)) {
        const std::string problem = "keeping the keys that FI_UET_KEY_FILE held before, since ";
        log(FI_LOG_WARN, FI_LOG_CORE, (problem + error.what()).c_str());
      }
    }
    return keys_;
  }

  void draw(MutableBytes out) override { check_errno(getentropy(out.data(), out.size()), "getentropy"); }

  std::uint64_t process() noexcept override {
    // A child inherits the count, so its number is above any that its ancestors had taken.
    static std::atomic<std::uint64_t> numbers_taken;
    std::uint64_t number = process_.load(std::memory_order_relaxed);
    if (number == 0) process_.compare_exchange_strong(number, ++numbers_taken);
    return process_.load(std::memory_order_relaxed);
  }

 private:
  std::filesystem::path path_;  ///< Absolute, since the application may change its directory.
  tss::Keys keys_ = read_key_file(path_);
  bool warned_ = false;
  std::atomic<std::uint64_t>& process_ = word_wiped_by_fork();
};

/// A user may take the variable for the key itself, in any encoding. So only the name of something is shown.
[[noreturn]] void refuse_key_file(const std::string& path, const std::string& reason) {
  if (struct stat status{}; lstat(path.c_str(), &status) != 0) {
    const std::string absence = std::generic_category().message(errno);
    refuse_setting("FI_UET_KEY_FILE is refused: " + absence + "; it takes the name of a file, and not the key itself");
  }
  refuse_setting("FI_UET_KEY_FILE=\"" + path + "\" is refused: " + reason);
}

}  // namespace

std::shared_ptr<tss::KeySource> open_key_file(const std::string& path) {
  // An unset shell variable must not leave a job unencrypted.
  if (path.empty()) refuse_setting("FI_UET_KEY_FILE is empty: name a key file, or unset it to go without a key");
  try {
    return std::make_shared<KeyFile>(path);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    if (const auto* failure = dynamic_cast<const std::system_error*>(&error)) {
      check_not_exhausted(failure->code().value(), "FI_UET_KEY_FILE");
    }
    refuse_key_file(path, error.what());
  }
}

}  // namespace uet::fabric
