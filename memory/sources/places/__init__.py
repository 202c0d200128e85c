"""The places whose memory can be examined and cleaned up."""
