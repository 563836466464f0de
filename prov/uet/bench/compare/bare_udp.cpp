#include "bench/compare/bare_udp.hpp"

#include <poll.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "bench/compare/bare_first_contact.hpp"
#include "bench/pattern.hpp"
#include "bench/udp_sockets.hpp"
#include "net/packet.hpp"
#include "wire/extensions.hpp"

namespace uet::bench::compare {
namespace {

constexpr std::size_t kLargestDatagram = 65'487;
constexpr std::size_t kRoomForDatagram = 64 * kKiB;
constexpr std::size_t kMostSegments = 64;
/// Below this, copying messages together is cheaper than having the kernel gather them.
constexpr std::size_t kSmallestGathered = 2 * kKiB;
constexpr int kLongestSleepMs = 100;
constexpr std::size_t kHeaderSize = wire::Request::kSize + wire::MessageHeader::kSize;

/// Walks through the messages of one direction as if they lay end to end.
class Tape {
 public:
  Tape(const Workload& workload, const Run& run, bool is_outgoing)
      : workload_{workload}, first_pattern_{run.first_pattern}, is_outgoing_{is_outgoing} {}

  /// Gives `take` each piece of the next `bytes`, until it returns false.
  void look_ahead(std::size_t bytes, auto take) const {
    Place place = place_;
    while (bytes != 0) {
      const MutableBytes piece = next_piece(place, bytes);
      if (!take(piece)) return;
      bytes -= piece.size();
    }
  }

  /// Gives `take` each piece of the next `bytes`, and moves past them.
  void advance(std::size_t bytes, auto take) {
    position_ += bytes;
    while (bytes != 0) {
      const Place start = place_;
      const MutableBytes piece = next_piece(place_, bytes);
      if (workload_.is_checked() && is_outgoing_ && start.offset == 0)
        fill_with_pattern(message(start), pattern(start));
      take(piece);
      if (workload_.is_checked() && !is_outgoing_ && place_.offset == 0) verify_pattern(message(start), pattern(start));
      bytes -= piece.size();
    }
  }

  std::uint64_t position() const noexcept { return position_; }

 private:
  struct Place {
    std::uint64_t number = 0;
    std::size_t offset = 0;
    std::size_t slot = 0;
  };

  std::uint64_t pattern(const Place& place) const noexcept { return first_pattern_ + place.number; }

  MutableBytes message(const Place& place) const noexcept {
    return {is_outgoing_ ? workload_.outgoing(place.slot) : workload_.incoming(place.slot),
            workload_.size_of(place.number)};
  }

  MutableBytes next_piece(Place& place, std::size_t most) const noexcept {
    const MutableBytes rest = message(place).subspan(place.offset);
    if (rest.size() > most) {
      place.offset += most;
      return rest.first(most);
    }
    place = {.number = place.number + 1, .slot = place.slot + 1 == workload_.window() ? 0 : place.slot + 1};
    return rest;
  }

  const Workload& workload_;
  std::uint64_t first_pattern_;
  bool is_outgoing_;
  Place place_;
  std::uint64_t position_ = 0;
};

void require_plain_traffic(const Cell& cell) {
  const bool moves_bytes = !cell.is_atomic() && (cell.is_stream() || !cell.is_one_sided());
  const bool is_first_contact = cell.metric == Metric::kFirstContact;
  if (!moves_bytes || (is_first_contact && (cell.both_ways || cell.blocking)) || cell.unexpected || cell.thread_safe ||
      cell.posted != 0 || cell.waiting != 0 || cell.peers != 1 || (cell.is_stream() && cell.largest == 0)) {
    throw Cannot{"sockets have no such thing"};
  }
}

class BareUdpPlayer : public Player {
 public:
  BareUdpPlayer(const SocketAddress& host, BareSockets kind, const Workload& workload, Referee& referee)
      : workload_{workload},
        cell_{workload.cell()},
        referee_{referee},
        kind_{kind},
        header_(kind == BareSockets::kFramed ? kHeaderSize : 0),
        data_{host, !workload.is_leader()},
        credits_{host, !workload.is_leader()},
        // The kernel charges a packet up to twice its size, and frees lazily.
        capacity_(socket_option(data_.fd(), SO_RCVBUF) / 4),
        mean_size_{(cell_.smallest + cell_.largest + 1) / 2},
        // One datagram of mixed sizes may span more messages than there are buffers for checked ones.
        copies_{cell_.is_stream() &&
                (mean_size_ < kSmallestGathered || (workload.is_checked() && cell_.smallest != cell_.largest))} {
    if (kind != BareSockets::kFramed) return;
    data_.ask_for_details();
    framed_out_.emplace(host, !workload.is_leader());
  }

  void introduce(Channel& channel) override { channel.send(Card{data_.address(), credits_.address(), capacity_}); }

  void meet(Channel& channel) override {
    const auto card = channel.receive<Card>();
    data_.set_peer(card.data, kind_ == BareSockets::kConnected);
    if (framed_out_) framed_out_->set_peer(card.data, true);
    credits_.set_peer(card.credits, kind_ != BareSockets::kUnconnected);
    capacity_ = std::min(capacity_, card.capacity);
  }

  void prepare() override {
    if (!cell_.is_stream() && cell_.largest > capacity_) throw Cannot{"the message would overflow a socket"};
    const std::size_t segment = data_.segment_size();
    payload_ = segment - header_.size();
    if (cell_.is_stream() || cell_.largest > payload_) {
      data_.use_offloads();
      if (framed_out_) framed_out_->use_offloads();
    }
    largest_datagram_ = std::clamp<std::size_t>(kLargestDatagram / segment, 1, kMostSegments) * payload_;
    largest_send_ = largest_datagram_ * (framed_out_ ? net::kMaxVolleyBursts : 1);
    batch_bytes_ = std::min(workload_.window() / 2 * mean_size_, capacity_ / 2);
  }

  void play(const Run& run) override {
    Tape outgoing{workload_, run, true};
    Tape incoming{workload_, run, false};
    referee_.start();
    if (cell_.both_ways) workload_.is_leader() ? send_credit(0) : await_start();
    cell_.is_stream() ? stream(outgoing, incoming, run) : ping_pong(outgoing, incoming, run);
    referee_.stop();
  }

  std::string description() const override {
    if (framed_out_) return "UDP sockets with a header on each packet, one port for all sources, and no protocol";
    return std::string{kind_ == BareSockets::kConnected ? "connected" : "unconnected"} +
           " UDP sockets with no protocol";
  }

 private:
  struct Card {
    SocketAddress data;
    SocketAddress credits;
    std::size_t capacity = 0;
  };

  void send(Tape& tape, std::size_t bytes) {
    std::byte* end = staging_.data();
    std::size_t count = 0;
    do {
      const std::size_t size = std::min(bytes, largest_datagram_);
      std::vector<iovec>& pieces = datagrams_.at(count++);
      pieces.clear();
      if (copies_ || (framed_out_ && std::min(size, payload_) < kSmallestGathered)) {
        std::byte* const start = end;
        lay_out(tape, size,
                [&](Bytes piece) { std::memcpy(std::exchange(end, end + piece.size()), piece.data(), piece.size()); });
        pieces.push_back({start, static_cast<std::size_t>(end - start)});
      } else {
        lay_out(tape, size, [&](MutableBytes piece) { pieces.push_back({piece.data(), piece.size()}); });
      }
      bytes -= size;
    } while (bytes != 0);
    UdpSocket& socket = framed_out_ ? *framed_out_ : data_;
    count == 1 ? socket.send(datagrams_.front()) : socket.send_together(std::span{datagrams_}.first(count));
  }

  /// Gives `take` each piece of a datagram with the next `bytes`.
  void lay_out(Tape& tape, std::size_t bytes, auto take) {
    if (!framed_out_) return tape.advance(bytes, take);
    do {
      take(MutableBytes{header_});
      tape.advance(std::min(bytes, payload_), take);
      bytes -= std::min(bytes, payload_);
    } while (bytes != 0);
  }

  /// Takes one datagram, if there is one, of the `most` bytes that are still to come.
  bool receive(Tape& tape, std::size_t most, bool sleeps) {
    pieces_.clear();
    // Only a header can tell where a framed packet belongs.
    const bool copies = copies_ || framed_out_;
    if (copies) {
      pieces_.push_back({staging_.data(), kRoomForDatagram});
    } else {
      tape.look_ahead(std::min(most, kRoomForDatagram), [&](MutableBytes piece) {
        pieces_.push_back({piece.data(), piece.size()});
        return pieces_.size() < IOV_MAX;
      });
    }
    const std::optional<std::size_t> size = data_.receive(pieces_, sleeps);
    if (!size) return false;
    const std::byte* next = staging_.data();
    for (const std::byte* const end = next + *size; next < end;) {
      next += header_.size();
      tape.advance(std::min<std::size_t>(end - next, data_.joined_segment_size().value_or(*size) - header_.size()),
                   [&](MutableBytes piece) {
                     if (copies) std::memcpy(piece.data(), next, piece.size());
                     next += piece.size();
                   });
    }
    return true;
  }

  void send_credit(std::uint64_t position) {
    iovec piece{&position, sizeof position};
    credits_.send({&piece, 1});
  }

  bool receive_credit(std::uint64_t& position) {
    iovec piece{&position, sizeof position};
    return credits_.receive({&piece, 1}).has_value();
  }

  void await_start() {
    for (std::uint64_t position = 0; !receive_credit(position);) referee_.polled(false);
  }

  void send_message(Tape& tape, std::size_t size) {
    const std::uint64_t end = tape.position() + size;
    do {
      send(tape, std::min(end - tape.position(), largest_send_));
    } while (tape.position() < end);
  }

  void await_message(Tape& tape, std::size_t size) {
    const std::uint64_t end = tape.position() + size;
    for (bool arrived = false; !arrived || tape.position() < end;) {
      arrived = receive(tape, end - tape.position(), cell_.blocking);
      referee_.polled(arrived, cell_.blocking);
    }
  }

  void ping_pong(Tape& outgoing, Tape& incoming, const Run& run) {
    for (std::uint64_t number = 0; number < run.operations; ++number) {
      const std::size_t size = workload_.size_of(number);
      if (workload_.initiates()) send_message(outgoing, size);
      await_message(incoming, size);
      if (!workload_.initiates()) send_message(outgoing, size);
      if (workload_.is_leader()) referee_.lap();
    }
  }

  /// Credit for each batch keeps the receiving socket from overflowing.
  void stream(Tape& outgoing, Tape& incoming, const Run& run) {
    const std::uint64_t total = workload_.bytes_of_first(run.operations);
    std::uint64_t credited = workload_.initiates() ? 0 : total;
    std::uint64_t granted = workload_.serves() ? 0 : total;
    while (credited < total || granted < total) {
      bool advanced = false;
      if (credited < total) {
        const std::size_t bytes = std::min({total - outgoing.position(), largest_send_, batch_bytes_});
        const bool may_send = bytes != 0 && outgoing.position() + bytes <= credited + 2 * batch_bytes_;
        if (may_send) send(outgoing, bytes);
        advanced = may_send || receive_credit(credited);
      }
      // As many reads as sends, or with traffic both ways one direction would fall behind.
      for (std::size_t reads = largest_send_ / largest_datagram_;
           reads > 0 && granted < total && receive(incoming, total - incoming.position(), false); --reads) {
        advanced = true;
        if (incoming.position() >= std::min(granted + batch_bytes_, total)) send_credit(granted = incoming.position());
      }
      if (!advanced && cell_.blocking) sleep();
      referee_.polled(advanced, cell_.blocking);
    }
  }

  void sleep() const {
    std::array<pollfd, 2> sockets{{{data_.fd(), POLLIN}, {credits_.fd(), POLLIN}}};
    ::poll(sockets.data(), sockets.size(), kLongestSleepMs);
  }

  const Workload& workload_;
  const Cell& cell_;
  Referee& referee_;
  BareSockets kind_;
  std::vector<std::byte> header_;
  UdpSocket data_;
  /// Framed packets leave from a port of their own, as sprayed ones do.
  std::optional<UdpSocket> framed_out_;
  UdpSocket credits_;
  /// The bytes that may be under way without loss.
  std::size_t capacity_;
  std::size_t mean_size_;
  /// Whether messages pass through `staging_`.
  bool copies_;
  /// Of a packet that fills the MTU.
  std::size_t payload_ = 0;
  std::size_t largest_datagram_ = 0;
  std::size_t largest_send_ = 0;
  std::size_t batch_bytes_ = 0;
  std::vector<iovec> pieces_;
  std::array<std::vector<iovec>, net::kMaxVolleyBursts> datagrams_;
  std::vector<std::byte> staging_ = std::vector<std::byte>(net::kMaxVolleyBursts * kRoomForDatagram);
};

}  // namespace

std::unique_ptr<Player> open_bare_udp(const Contender& contender, const std::string& host, const Workload& workload,
                                      std::size_t peers, Referee& referee) {
  require_plain_traffic(workload.cell());
  const SocketAddress address = SocketAddress::resolve(host, AF_UNSPEC).value();
  if (workload.cell().metric != Metric::kFirstContact) {
    return std::make_unique<BareUdpPlayer>(address, contender.sockets, workload, referee);
  }
  if (contender.sockets != BareSockets::kUnconnected) throw Cannot{"a socket is not connected to a new peer"};
  return open_bare_first_contact(address, workload, peers, referee);
}

}  // namespace uet::bench::compare
